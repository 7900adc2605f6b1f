"""What the tap and NIXL's own telemetry each cost on live NIXL, and how much each counts.

One process holds an agent of each kind, and they take turns, so that all meet the same machine. A
second agent with neither shows the noise. All transfer over UCX's TCP to one peer in this process.
"""

import os
import re
import socket
import statistics
import struct
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from nixl_cu12._api import nixl_agent, nixl_agent_config

BLOCKS, BLOCK_BYTES = 10_000_000, 16
FOLDER = os.environ.pop("WEIR_TAP_DIR")
MEMORY = np.zeros((2, BLOCKS * BLOCK_BYTES), np.uint8)
HERE, THERE = (side.ctypes.data for side in MEMORY)


def start(name: str, address: int, **variables: str) -> nixl_agent:
    os.environ.update(variables)
    agent = nixl_agent(name, nixl_agent_config(enable_prog_thread=False, backends=["UCX"]))
    for variable in variables:
        del os.environ[variable]
    agent.register_memory([(address, BLOCKS * BLOCK_BYTES, 0, "")], "DRAM")
    return agent


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


PORT = free_port()
PEER = start("peer", THERE)
AGENTS = {
    "neither": start("neither", HERE),
    "tap": start("tap", HERE, WEIR_TAP_DIR=FOLDER),
    "NIXL's own": start(
        "own",
        HERE,
        NIXL_TELEMETRY_ENABLE="y",
        NIXL_TELEMETRY_EXPORTER="prometheus",
        NIXL_TELEMETRY_PROMETHEUS_LOCAL="y",
        NIXL_TELEMETRY_PROMETHEUS_PORT=str(PORT),
    ),
    "noise": start("noise", HERE),
}
Step = Callable[[], None]


def counted_by_tap() -> int:
    (file,) = Path(FOLDER).iterdir()
    return int(struct.unpack_from("<Q", file.read_bytes(), 4096)[0])


def counted_by_nixl() -> int:
    time.sleep(0.3)  # It exports every 100 ms.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = direct.open(f"http://127.0.0.1:{PORT}/metrics").read().decode()
    return sum(int(float(n)) for n in re.findall(r"(?m)^agent_tx_requests_num_total.* (.+)$", text))


def run(agent: nixl_agent, handle: Any) -> None:
    state = agent.transfer(handle)
    while state == "PROC":
        PEER.get_new_notifs()
        state = agent.check_xfer_state(handle)
    handle.release()


def blocks(agent: nixl_agent, address: int, lengths: Any) -> Any:
    rows = np.zeros((len(lengths), 3), np.uint64)
    rows[:, 0] = address + np.arange(len(lengths)) * BLOCK_BYTES
    rows[:, 1] = lengths
    return agent.get_xfer_descs(rows, "DRAM")


def lists(lengths: Any) -> list[tuple[str, Any]]:
    return [("", blocks(PEER, HERE, lengths)), ("peer", blocks(PEER, THERE, lengths))]


def created(agent: nixl_agent) -> Step:
    local, remote = (blocks(agent, address, [4096]) for address in (HERE, THERE))
    return lambda: run(agent, agent.initialize_xfer("WRITE", local, remote, "peer", b"request"))


def made(sides: list[tuple[str, Any]], indices: Any) -> Callable[[nixl_agent], Step]:
    def prepare(agent: nixl_agent) -> Step:
        local, remote = (agent.prep_xfer_dlist(*side) for side in sides)
        return lambda: run(agent, agent.make_prepped_xfer("WRITE", local, indices, remote, indices))

    return prepare


def prepared(sides: list[tuple[str, Any]]) -> Callable[[nixl_agent], Step]:
    def step(agent: nixl_agent) -> None:
        for side in sides:
            agent.prep_xfer_dlist(*side).release()

    return lambda agent: lambda: step(agent)


def seconds(step: Step, times: int) -> float:
    begun = time.perf_counter()
    for _ in range(times):
        step()
    return (time.perf_counter() - begun) / times


def share(step: Step, each: float, counted: Callable[[], int]) -> str:
    """Of a second's transfers, flat out."""
    before, times = counted(), int(1 / each)
    seconds(step, times)
    return f"{(counted() - before) / times:.0%}"


def compare(title: str, work: Callable[[nixl_agent], Step], rounds: int, times: int) -> None:
    steps = {name: work(agent) for name, agent in AGENTS.items()}
    taken: dict[str, list[float]] = {name: [] for name in steps}
    order = list(steps)
    random = np.random.default_rng(1)
    for _ in range(rounds):
        for name in map(str, random.permutation(order)):
            taken[name].append(seconds(steps[name], times))
    usual = statistics.median(taken["neither"])
    print(f"{title}: {usual * 1e6:.1f} us")
    for name in order[1:]:
        ratios = (time / base for time, base in zip(taken[name], taken["neither"], strict=True))
        counted = {"tap": counted_by_tap, "NIXL's own": counted_by_nixl}.get(name)
        seen = f", counted {share(steps[name], usual, counted)}" if counted and times > 1 else ""
        print(f"  {name:10} {statistics.median(ratios) - 1:+.1%}{seen}")


def main() -> None:
    for agent in AGENTS.values():
        agent.add_remote_agent(PEER.get_agent_metadata())
    compare("One block of 4 KiB", created, 1000, 50)
    # Runs of 100 blocks, as a request's blocks often are. NIXL merges each into one message.
    indices = (np.arange(40_000) // 100 * 200 + np.arange(40_000) % 100).astype(np.int32)
    lengths = np.where(np.arange(80_000) // 1000 % 2, 8, BLOCK_BYTES)
    compare("40,000 indices, of unequal blocks", made(lists(lengths), indices), 15, 2)
    huge = lists(np.full(BLOCKS, BLOCK_BYTES))
    compare("40,000 indices, of ten million blocks", made(huge, indices), 100, 2)
    compare("Preparing both lists of ten million", prepared(huge), 15, 1)


main()
