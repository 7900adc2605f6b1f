"""What the tap costs on live Mooncake, as SGLang calls it: blocking writes over loopback TCP.

One engine is timed with the tap and without it (switch.c), in turns of random order. A third turn
repeats the one without, which shows the noise. It fails unless the tap has counted exactly the
writes of its own turns.
"""

import ctypes
import importlib
import multiprocessing
import os
import random
import re
import signal
import statistics
import struct
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[3] / "examples/mooncake"))

from network import confine

HOST = "127.0.0.1"
BLOCK_BYTES = BLOCKS = 4096
MEMORY = ctypes.create_string_buffer(BLOCKS * BLOCK_BYTES)
ADDRESS = ctypes.addressof(MEMORY)  # The same in the forked peer.
SWITCH, TAP = (ctypes.CDLL(path) for path in os.environ["LD_PRELOAD"].split())


def switch_to(library: ctypes.CDLL) -> None:
    SWITCH.switch_to(ctypes.c_void_p(library._handle))


def start() -> tuple[Any, ctypes.CDLL]:
    module = importlib.import_module("mooncake.engine")
    switch_to(TAP)
    engine = module.TransferEngine()
    assert engine.initialize(HOST, "P2PHANDSHAKE", "tcp", "") == 0
    assert engine.register_memory(ADDRESS, len(MEMORY)) == 0
    return engine, ctypes.CDLL(module.__file__)


def serve(pipe: Connection) -> None:
    engine, _ = start()
    pipe.send(f"{HOST}:{engine.get_rpc_port()}")
    signal.pause()


def counted() -> tuple[int, int]:
    """Returns the transfers and the bytes written of the first lane, which is this thread's."""
    (path,) = Path(os.environ["WEIR_TAP_DIR"]).glob(f"weir.{os.getpid()}.*.tap")
    file = path.read_bytes()
    (lanes,) = re.findall(rb"section lanes (\d+)", file)
    transfers, written = struct.unpack_from("<Q24xQ", file, int(lanes))
    return transfers, written


def compare(
    engine: Any, bare: ctypes.CDLL, peer: str, blocks: int, times: int, seconds: int
) -> None:
    places, sizes = [ADDRESS + i * BLOCK_BYTES for i in range(blocks)], [BLOCK_BYTES] * blocks
    ways = {"off": bare, "on": TAP, "again": bare}

    def write() -> float:
        begun = time.perf_counter()
        assert engine.batch_transfer_sync_write(peer, places, places, sizes) == 0
        return time.perf_counter() - begun

    before = counted()
    rounds: list[dict[str, float]] = []
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(rounds) < 5:
        rounds.append({})
        for way in random.sample(list(ways), len(ways)):
            switch_to(ways[way])
            rounds[-1][way] = statistics.median(write() for _ in range(times))

    writes = len(rounds) * times
    made = writes, writes * blocks * BLOCK_BYTES
    seen = tuple(now - then for now, then in zip(counted(), before, strict=True))
    if seen != made:
        sys.exit(f"The tap counted {seen} transfers and bytes, where its turns made {made}.")

    def cost(way: str) -> str:
        """The median, and the ranks that hold it 19 times in 20."""
        ratios = sorted(it[way] / it["off"] - 1 for it in rounds)
        rank = max(0, int(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5))
        return f"{statistics.median(ratios):+.1%} ({ratios[rank]:+.1%} to {ratios[-1 - rank]:+.1%})"

    usual = statistics.median(it["off"] for it in rounds)
    print(f"{blocks:,} x 4 KiB: {usual * 1e6:,.1f} us, in {len(rounds)} rounds")
    print(f"  tap {cost('on')}, noise {cost('again')}, counted all {writes:,} writes")


def main() -> None:
    confine()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    theirs.close()
    peer = ours.recv()
    engine, bare = start()
    switch_to(TAP)  # The tap must see the handshake.
    assert engine.transfer_sync_write(peer, ADDRESS, ADDRESS, BLOCK_BYTES) == 0
    compare(engine, bare, peer, blocks=1, times=25, seconds=20)
    compare(engine, bare, peer, blocks=BLOCKS, times=1, seconds=60)


main()
