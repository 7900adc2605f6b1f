"""What a fleet can be told. Each public method is a command, and its docstring is the help."""

import contextlib
import dataclasses

from agents import Agent, Decode, Prefill
from basics import BasicFleet
from members import PATIENCE_SECONDS, FleetError
from messages import CACHE_BLOCKS, Counts
from processes import TRANSPORTS

ROLES: dict[str, type[Agent]] = {"prefill": Prefill, "decode": Decode}


class Fleet(BasicFleet):
    def __init__(self, rate: float, storage: float, transport: str) -> None:
        super().__init__()
        self._rate = rate
        self._storage = storage
        self._transport = transport
        self._most_blocks: dict[str, int] = {}

    def slow(self, prefill: str, seconds: float) -> None:
        """Makes it answer only this often. 0 undoes that."""
        self._find(prefill, Prefill).orders.delay = seconds
        self._sync()

    def late(self, decode: str, seconds: float) -> None:
        """Makes it leave each transfer unpolled this long. inf is for ever, and 0 undoes it."""
        self._find(decode, Decode).orders.delay = seconds
        self._sync()

    def rate(self, decode: str, per_second: float) -> None:
        """Sets its reads from each prefill. At 0 it is idle."""
        self._find(decode, Decode).orders.reads_per_second = self._finite(per_second)
        self._sync()

    def storage(self, decode: str, per_second: float) -> None:
        """Sets its writes to a temporary file, through the POSIX backend."""
        self._find(decode, Decode).orders.writes_per_second = self._finite(per_second)
        self._sync()

    def burst(self, decode: str, reads: int) -> None:
        """Adds this many reads from each prefill, at once."""
        self._find(decode, Decode).orders.burst += reads
        self._sync()

    def blocks(self, prefill: str, most: int) -> None:
        """Makes each read from it take between 1 and this many blocks of 16 KiB, not 8."""
        if not 1 <= most <= CACHE_BLOCKS:
            raise FleetError(f"a read takes from 1 to {CACHE_BLOCKS} blocks")
        self._most_blocks[self._find(prefill, Prefill).name] = most
        self._sync()

    def start(self, role: str, name: str, transport: str = "") -> None:
        """Adds a prefill or a decode, on tcp or shm."""
        transport = transport or self._transport
        if role not in ROLES or transport not in TRANSPORTS:
            raise FleetError("the role is prefill or decode, and the transport tcp or shm")
        member = self._add(ROLES[role], name, transport)
        member.orders.reads_per_second = self._rate
        member.orders.writes_per_second = self._storage
        self._sync()

    def stop(self, agent: str) -> None:
        """Ends it in good order: no transfer fails."""
        member = self._find(agent)
        member.orders.reads_per_second = member.orders.writes_per_second = 0
        del self._members[agent]
        try:
            self._await(
                lambda: (
                    not (member.alive and member.sync().busy_with())
                    and all(agent not in counts.busy_with() for counts in self._sync())
                )
            )
        finally:
            self._sync()
            member.leave()
            self._left.append(member.counts)

    def restart(self, agent: str, new_name: str) -> None:
        """Stops it, unless it was killed, and starts another in its place, as vLLM does."""
        member = self._find(agent)
        self._refuse_taken(new_name)
        orders = dataclasses.replace(member.orders, delay=0)
        self.stop(agent)
        self.start(member.role.__name__.lower(), new_name, member.transport)
        self._members[new_name].orders = orders
        self._sync()

    def drain(self) -> None:
        """Sets every rate to 0, and waits until no transfer is open."""
        self._drain(PATIENCE_SECONDS)

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        # A decode that leaves while bytes move can crash either end in UCX. A stuck one does not.
        with contextlib.suppress(FleetError):
            self._drain(seconds=2)
        for member in [*self._all(Decode), *self._all(Prefill)]:
            member.leave()

    def _drain(self, seconds: float) -> None:
        self._rate = self._storage = 0
        for member in self._all(Decode):
            member.orders.reads_per_second = member.orders.writes_per_second = 0
        self._await(lambda: not any(counts.busy_with() for counts in self._sync()), seconds)

    def _sync(self) -> list[Counts]:
        for decode in self._all(Decode):
            decode.orders.peers = [prefill.card for prefill in self._all(Prefill)]
            decode.orders.most_blocks = self._most_blocks
        return super()._sync()
