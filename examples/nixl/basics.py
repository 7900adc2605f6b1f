"""What a fleet can be told whatever its engine. The fleet of examples/mooncake shares it."""

import dataclasses
import json
import math
import time
from collections.abc import Callable

from members import PATIENCE_SECONDS, FleetError, Member, Role
from messages import Counts


class BasicFleet:
    def __init__(self) -> None:
        self._members: dict[str, Member] = {}
        self._left: list[Counts] = []

    def pause(self, agent: str) -> None:
        """Freezes its process, with SIGSTOP."""
        self._find(agent).pause(True)

    def resume(self, agent: str) -> None:
        """Lets it go on."""
        self._find(agent).pause(False)

    def kill(self, agent: str) -> None:
        """Ends it with SIGKILL. Its peers go on using it."""
        self._find(agent).kill()

    def counts(self) -> str:
        """Prints each agent's own counts, as JSON."""
        self._sync()
        everyone = [*self._left, *(member.counts for member in self._members.values())]
        return json.dumps([dataclasses.asdict(counts) for counts in everyone])

    def _add(self, role: type[Role], name: str, transport: str = "tcp") -> Member:
        self._refuse_taken(name)
        ranks = {member.rank for member in self._all(role)}
        rank = min(set(range(len(ranks) + 1)) - ranks)
        self._members[name] = Member(role, name, rank, transport)
        return self._members[name]

    def _sync(self) -> list[Counts]:
        """Brings every agent up to date, and returns the counts of those that live."""
        return [member.sync() for member in self._members.values() if member.alive]

    def _all(self, role: type) -> list[Member]:
        return [member for member in self._members.values() if issubclass(member.role, role)]

    def _find(self, name: str, role: type = object) -> Member:
        members = {member.name: member for member in self._all(role)}
        if name not in members:
            kind = "agent" if role is object else role.__name__.lower()
            raise FleetError(f"no {kind} is named {name!r}; try {list(members)}")
        return members[name]

    def _refuse_taken(self, name: str) -> None:
        if name in self._members or any(counts.name == name for counts in self._left):
            raise FleetError(f"the name {name!r} has been used; choose another")

    @staticmethod
    def _finite(rate: float) -> float:
        if rate == math.inf:
            raise FleetError("a rate cannot be inf; use burst")
        return rate

    @staticmethod
    def _await(settled: Callable[[], bool], seconds: float = PATIENCE_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not settled():
            if time.monotonic() > deadline:
                raise FleetError("transfers are still open; is an agent paused, slow or late?")
            time.sleep(0.02)
