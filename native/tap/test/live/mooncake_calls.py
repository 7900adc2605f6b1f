"""Makes every shape of Mooncake's calls, from several threads, and prints its own count of them.

Each line has an agent, a peer, a direction, and the transfers, bytes and failures between them.
"""

import ctypes
import importlib
import importlib.metadata
import multiprocessing
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[4] / "examples/mooncake"))

from network import confine

HOST = "127.0.0.1"
MASTER = (HOST, 50051)
BYTES = 1 << 20
THREADS = 6  # More than have a lane of their own.
PR_SET_PDEATHSIG = 1

counts: dict[tuple[str, str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
counting = threading.Lock()


def count(agent: str, peer: str, verb: str, size: int, done: bool) -> None:
    with counting:
        tally = counts[agent, peer, "tx" if verb == "write" else "rx"]
        tally[:] = tally[0] + done, tally[1] + size * done, tally[2] + (not done)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Engine:
    def __init__(self) -> None:
        self.module = importlib.import_module("mooncake.engine")
        self.mooncake = self.module.TransferEngine()
        assert self.mooncake.initialize(HOST, "P2PHANDSHAKE", "tcp", "") == 0
        self.name = f"{HOST}:{self.mooncake.get_rpc_port()}"
        self.memory = [ctypes.create_string_buffer(BYTES) for _ in range(4)]
        self.address, spare, *rest = map(ctypes.addressof, self.memory)
        assert self.mooncake.register_memory(self.address, BYTES) == 0
        assert self.mooncake.register_memory(spare, BYTES) == 0
        assert self.mooncake.batch_register_memory(rest, [BYTES] * 2) == 0
        assert self.mooncake.unregister_memory(spare) == 0
        assert self.mooncake.batch_unregister_memory(rest) == 0

    def check(self, batch: int) -> bool:
        while (status := self.mooncake.transfer_check_status(batch)) == 0:
            time.sleep(0.001)
        return bool(status == 1)

    def call_each_shape(self, peer: str, theirs: int, seed: int) -> None:
        engine, ours, chance = self.mooncake, self.address, random.Random(seed)
        for verb in "write", "read":
            sizes = [chance.randint(1, 4096) for _ in range(chance.randint(2, 9))]
            offsets = [4096 * i for i in range(len(sizes))]
            many = [ours + it for it in offsets], [theirs + it for it in offsets], sizes
            one = ours, theirs, sizes[0]
            single = getattr(engine, f"transfer_sync_{verb}")
            batch = getattr(engine, f"batch_transfer_sync_{verb}")
            later = getattr(engine, f"batch_transfer_async_{verb}")
            count(self.name, peer, verb, sizes[0], single(peer, *one) == 0)
            count(self.name, peer, verb, sum(sizes), batch(peer, *many) == 0)
            done = engine.get_batch_transfer_status([later(peer, *many)]) == 0
            count(self.name, peer, verb, sum(sizes), done)
            count(self.name, peer, verb, sum(sizes), self.check(later(peer, *many)))
            if hasattr(engine, "submit_scatter_write"):
                ranges = [ours], [BYTES], [theirs], [BYTES], [offsets], [offsets], [sizes]
                for method in f"submit_scatter_{verb}", f"scatter_transfer_sync_{verb}_with_ticket":
                    status = getattr(engine, method)(peer, *ranges).drain(60_000)
                    count(self.name, peer, verb, sum(sizes), status.name == "COMPLETED")
        count(
            self.name,
            peer,
            "write",
            99,
            self.check(engine.transfer_submit_write(peer, *one[:2], 99)),
        )
        note = self.module.TransferNotify(self.name, "sent")
        done = engine.transfer_sync(peer, *one, self.module.TransferOpcode.Write, note) == 0
        count(self.name, peer, "write", sizes[0], done)
        if hasattr(engine, "batch_transfer_sync_write_arrays"):
            numpy = importlib.import_module("numpy")
            arrays = [numpy.array(it, dtype=numpy.uint64) for it in many]
            done = engine.batch_transfer_sync_write_arrays(peer, *arrays) == 0
            count(self.name, peer, "write", sum(sizes), done)


def open_store(segment_bytes: int) -> Any:
    store = importlib.import_module("mooncake.store").MooncakeDistributedStore()
    master = f"{MASTER[0]}:{MASTER[1]}"
    assert store.setup(HOST, "P2PHANDSHAKE", segment_bytes, 16 << 20, "tcp", "", master) == 0
    return store


def use_store(engine: Engine) -> None:
    """The store's code runs on an engine of its own, whose name it keeps to itself."""
    store = open_store(0)
    assert store.register_buffer(engine.address, BYTES) == 0
    keys = [f"many-{i}" for i in range(5)]
    parts = [[engine.address + 8192 * i + 4096 * j for j in range(2)] for i in range(5)]
    sizes = [[1000, 3000]] * 5
    for i in range(5):
        count("store", "holder", "write", 5000, store.put(f"one-{i}", bytes(5000)) == 0)
        count("store", "holder", "read", 5000, len(store.get(f"one-{i}")) == 5000)
    for result in store.batch_put_from_multi_buffers(keys, parts, sizes):
        count("store", "holder", "write", 4000, result == 0)
    for result in store.batch_get_into_multi_buffers(keys, parts, sizes):
        count("store", "holder", "read", 4000, result == 4000)
    # This is one scatter from 0.3.13, and before that a batch for each part.
    (wheel,) = importlib.metadata.packages_distributions()["mooncake"]
    scatters = not importlib.metadata.version(wheel).startswith("0.3.12")
    for lengths in ([700], [10, 200], [1, 20, 300, 400, 500, 600]) if scatters else ([700],):
        places = [[[700 * i for i in range(len(lengths))]]]
        result = store.get_into_ranges([engine.address], [["one-0"]], places, places, [[lengths]])
        count("store", "holder", "read", sum(lengths), result == [[lengths]])


def serve(pipe: Connection, holds_store: bool) -> None:
    die_with_parent()
    served = open_store(64 << 20) if holds_store else Engine()
    pipe.send(None if holds_store else (served.name, served.address))
    signal.pause()


def start(holds_store: bool = False) -> tuple[Callable[[], None], Connection]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(theirs, holds_store), daemon=True)
    process.start()
    theirs.close()

    def kill() -> None:
        process.kill()
        process.join()

    return kill, ours


def start_master() -> None:
    program = Path(*importlib.import_module("mooncake").__path__[:1], "mooncake_master")
    master = subprocess.Popen([program], stdout=sys.stderr, preexec_fn=die_with_parent)
    while True:
        assert master.poll() is None
        with socket.socket() as probe:
            if probe.connect_ex(MASTER) == 0:
                return
        time.sleep(0.05)


def main() -> None:
    confine()
    os.environ["MC_FORCE_TCP"] = "1"
    start_master()
    _, holder = start(holds_store=True)
    kills, pipes = zip(*(start() for _ in range(3)), strict=True)
    peers = [pipe.recv() for pipe in pipes]
    engine = Engine()

    def call_all(seed: int) -> None:
        for peer, address in peers:
            engine.call_each_shape(peer, address, seed)

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(call_all, range(THREADS)))
        kills[0]()
        list(threads.map(call_all, range(THREADS, 2 * THREADS)))
    holder.recv()
    use_store(engine)
    for link, tally in counts.items():
        print(*link, *tally, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
