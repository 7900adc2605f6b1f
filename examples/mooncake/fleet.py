"""Runs prefill and decode processes on real Mooncake, and takes commands on standard input."""

import argparse
import contextlib
import os
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "nixl"))

from basics import BasicFleet
from console import amount, manual, serve
from engines import Decode, Engine, Prefill
from members import FleetError
from messages import Counts
from network import confine

ROLES: dict[str, type[Engine]] = {"decode": Decode, "prefill": Prefill}
MOST_BLOCKS = 65_535


class Fleet(BasicFleet):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self._rate = rate
        self._blocks: dict[str, int] = {}

    def name(self, agent: str) -> str:
        """Prints the address by which Mooncake and Weir know it."""
        return self._find(agent).card.name

    def rate(self, prefill: str, per_second: float) -> None:
        """Sets its writes to each decode. At 0 it is idle."""
        self._find(prefill, Prefill).orders.writes_per_second = self._finite(per_second)
        self._sync()

    def burst(self, prefill: str, writes: int) -> None:
        """Adds this many writes to each decode."""
        self._find(prefill, Prefill).orders.burst += writes
        self._sync()

    def blocks(self, decode: str, count: int) -> None:
        """Makes each write to it this many blocks of 16 KiB, not 8. A single one is no batch."""
        if not 1 <= count <= MOST_BLOCKS:
            raise FleetError(f"a write takes from 1 to {MOST_BLOCKS} blocks")
        self._blocks[self._find(decode, Decode).card.name] = count
        self._sync()

    def throttle(self, megabits: int) -> None:
        """Limits the fleet's network to this many a second, with iproute2's tc."""
        command = f"tc qdisc replace dev lo root tbf rate {megabits}mbit burst 256k latency 1s"
        path = {"PATH": f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"}
        tc = subprocess.run(["env", *command.split()], env=path, capture_output=True, text=True)
        if tc.returncode != 0:
            raise FleetError(" ".join(tc.stderr.split()))

    def start(self, role: str, name: str) -> None:
        """Adds a prefill or a decode."""
        if role not in ROLES:
            raise FleetError("the role is prefill or decode")
        self._add(ROLES[role], name).orders.writes_per_second = self._rate
        self._sync()

    def drain(self) -> None:
        """Sets every rate to 0, and waits until no transfer is open."""
        self._rate = 0
        for prefill in self._all(Prefill):
            prefill.orders.writes_per_second = 0
        self._await(lambda: not any(counts.busy_with() for counts in self._sync()))

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        for member in [*self._all(Prefill), *self._all(Decode)]:
            member.leave()

    def _sync(self) -> list[Counts]:
        for prefill in self._all(Prefill):
            prefill.orders.peers = [decode.card for decode in self._all(Decode)]
            prefill.orders.most_blocks = self._blocks
        return super()._sync()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"commands:\n{manual(Fleet)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    for option, default, meaning in [
        ("--prefills", 1, "processes that write blocks"),
        ("--decodes", 2, "processes that are written to"),
        ("--rate", 10, "writes a second, by each prefill to each decode"),
    ]:
        parser.add_argument(option, type=amount, default=default, help=f"{meaning} ({default})")
    options = parser.parse_args()
    confine()
    # At its defaults Mooncake logs much, and prefers any RDMA card to the loopback.
    os.environ.setdefault("MC_LOG_LEVEL", "ERROR")
    os.environ["MC_FORCE_TCP"] = "1"
    # A batch with more blocks than this queue has room for fails.
    os.environ.setdefault("MC_TCP_MAX_QUEUED_TRANSFERS_PER_PEER", str(MOST_BLOCKS))

    with Fleet(options.rate) as fleet, contextlib.suppress(KeyboardInterrupt):
        for role, count in [("decode", options.decodes), ("prefill", options.prefills)]:
            for rank in range(count):
                fleet.start(role, f"{role}-{rank}")
        serve(fleet, "pause decode-0")


if __name__ == "__main__":
    try:
        main()
    except FleetError as error:
        sys.exit(f"error: {error}")
