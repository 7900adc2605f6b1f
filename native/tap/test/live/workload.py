"""Drives live NIXL in every way that the tap follows, prints its own counts, and kills itself.

Its arguments may be "storage", to use only the POSIX backend, and "strided", for NIXL 1.5's lists.
"""

import collections
import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading

import numpy as np
from nixl_cu12 import _bindings
from nixl_cu12._api import nixl_agent, nixl_agent_config

SIZE = 1 << 20
STRIDED = "strided" in sys.argv
LENGTHS = [64, 64, 1000, 4096, 4096, 7]

counts = collections.Counter()
counting = threading.Lock()


def thread_safe(name, config, construct=_bindings.nixlAgent):
    """Older wheels offer no other way to a thread-safe agent, short of a listening socket."""
    if hasattr(config, "syncMode"):
        config.syncMode = _bindings.NIXL_THREAD_SYNC_STRICT
    return construct(name, config)


class Agent:
    def __init__(self, name, *backends):
        self.name = name
        self.nixl = nixl_agent(name, nixl_agent_config(enable_prog_thread=False, backends=backends))
        self.memory = np.zeros(SIZE, np.uint8)
        self.address = self.memory.ctypes.data
        self.nixl.register_memory([(self.address, SIZE, 0, "")], "DRAM")


class Link:
    """The engine's transfers with one peer."""

    def __init__(self, engine, backend, peer, memory, address, device=0, progress=lambda: None):
        self.nixl, self.local = engine.nixl, engine.address
        self.backend, self.peer, self.memory = backend, peer, memory
        self.address, self.device, self.progress = address, device, progress

    def lists(self, lengths):
        offsets = [(8192 * i, length) for i, length in enumerate(lengths)]
        return (
            self.nixl.get_xfer_descs([(self.local + at, n, 0) for at, n in offsets], "DRAM"),
            self.nixl.get_xfer_descs(
                [(self.address + at, n, self.device) for at, n in offsets], self.memory
            ),
        )

    def create(self, operation, lengths, notification=b""):
        return self.nixl.initialize_xfer(operation, *self.lists(lengths), self.peer, notification)

    def run(self, handle, operation, size):
        state = self.nixl.transfer(handle)
        while state == "PROC":
            self.progress()
            state = self.nixl.check_xfer_state(handle)
        assert state == "DONE"
        series = f"{self.backend} {self.peer} {'tx' if operation == 'WRITE' else 'rx'}"
        with counting:
            counts[f"transfers {series}"] += 1
            counts[f"bytes {series}"] += size

    def flat_out(self, transfers):
        for i in range(transfers):
            operation, lengths = ("READ", "WRITE")[i % 2], LENGTHS[: 1 + i % len(LENGTHS)]
            handle = self.create(operation, lengths)
            self.run(handle, operation, sum(lengths))
            handle.release()

    def prepared(self, local, remote, lengths, indices):
        for operation in ("READ", "WRITE"):
            handle = self.nixl.make_prepped_xfer(operation, local, indices, remote, indices)
            for _ in range(3):
                self.run(handle, operation, sum(lengths[i] for i in indices))
            handle.release()
        local.release()
        remote.release()

    def plain(self, lengths, indices):
        local, remote = self.lists(lengths)
        prepare = self.nixl.prep_xfer_dlist
        self.prepared(prepare("", local), prepare(self.peer, remote), lengths, indices)

    def strided(self):
        def prepare(peer, address, device, memory):
            rows = [(address, 100, device, 256, 50), (address + 65536, 3000, device, 4096, 20)]
            return self.nixl.prep_xfer_dlist(peer, np.array(rows, np.uint64), memory)

        local = prepare("", self.local, 0, "DRAM")
        remote = prepare(self.peer, self.address, self.device, self.memory)
        self.prepared(local, remote, [100] * 50 + [3000] * 20, [69, 0, 49, 50, 7])

    def everything(self, transfers):
        self.flat_out(transfers)
        self.plain([512] * 100, list(range(0, 100, 3)))
        self.plain(LENGTHS, [5, 0, 3, 2])
        if STRIDED:
            self.strided()

    def fails(self, call, *arguments):
        try:
            while call(*arguments) == "PROC":
                pass
        except Exception as error:
            name = re.fullmatch("nixl(.+)Error", type(error).__name__)[1]
            cause = re.sub("(?<=.)([A-Z])", r"_\1", name).lower()
            counts[f"failures {self.backend} {self.peer} {cause}"] += 1
        else:
            raise AssertionError("It did not fail.")


def serve():
    """Is a peer, until the engine ends."""
    agent = Agent("doomed", "UCX")
    print("card", agent.address, agent.nixl.get_agent_metadata().hex(), flush=True)
    while not select.select([sys.stdin], [], [], 0.001)[0]:
        agent.nixl.get_new_notifs()


def lose_a_peer(engine):
    command = [sys.executable, "-B", __file__, "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        try:
            _, address, card = next(line for line in peer.stdout if line[:4] == b"card").split()
            engine.nixl.add_remote_agent(bytes.fromhex(card.decode()))
            link = Link(engine, "ucx", "doomed", "DRAM", int(address))
            link.flat_out(20)
            peer.send_signal(signal.SIGSTOP)
            os.waitpid(peer.pid, os.WUNTRACED)
            handles = [link.create("READ", [4096], f"request-{i}".encode()) for i in range(3)]
            assert all(engine.nixl.transfer(handle) == "PROC" for handle in handles)
        finally:
            peer.kill()
    for handle in handles:
        link.fails(engine.nixl.check_xfer_state, handle)
    # NIXL refuses this one when it is created, posted or polled, depending on the release.
    link.fails(lambda: link.run(link.create("READ", [4096]), "READ", 4096))
    with contextlib.suppress(_bindings.nixlNotFoundError):
        engine.nixl.remove_remote_agent("doomed")
    link.fails(link.create, "READ", [4096])
    link.fails(engine.nixl.send_notif, "doomed", b"heartbeat")
    return handles


def main():
    only_storage = "storage" in sys.argv
    engine = Agent("engine", *(["POSIX"] if only_storage else ["UCX", "POSIX"]))
    with tempfile.TemporaryFile() as file:
        file.truncate(SIZE)
        engine.nixl.register_memory([(0, SIZE, file.fileno(), "")], "FILE")
        counts["registered"] = 2 * SIZE
        storage = Link(engine, "posix", "engine", "FILE", 0, file.fileno())
        storage.everything(20 if only_storage else 200)
    if not only_storage:
        near = Agent("near", "UCX")
        engine.nixl.add_remote_agent(near.nixl.get_agent_metadata())
        link = Link(engine, "ucx", "near", "DRAM", near.address, progress=near.nixl.get_new_notifs)
        link.everything(6000)
        threads = [threading.Thread(target=link.flat_out, args=[300]) for _ in range(6)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        _kept = lose_a_peer(engine)
    for name, count in counts.items():
        print(f"counted {name}={count}", flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


_bindings.nixlAgent = thread_safe
threading.excepthook = lambda failure: (print(failure), os._exit(1))
if sys.argv[1:] == ["serve"]:
    serve()
else:
    main()
