"""A decode's transfers with one peer, made as vLLM's NixlConnector makes them."""

import math
import random
import re
import time
from dataclasses import dataclass

from nixl_cu12._api import nixl_agent, nixl_prepped_dlist_handle, nixl_xfer_handle

from messages import BLOCK_BYTES, CACHE_BLOCKS, LinkCounts

MOST_OPEN = 256
USUAL_BLOCKS = 8


def prepare(
    agent: nixl_agent, owner: str, memory: str, backend: str, address: int, device: int = 0
) -> nixl_prepped_dlist_handle:
    """Describes each block of a cache once, so that a transfer needs only their indices."""
    blocks = [(address + i * BLOCK_BYTES, BLOCK_BYTES, device) for i in range(CACHE_BLOCKS)]
    return agent.prep_xfer_dlist(owner, blocks, memory, backends=[backend])


def cause(error: Exception) -> str:
    """Returns NIXL's status as its telemetry spells it, such as remote_disconnect."""
    status = re.search(r"NIXL_ERR_(\w+)", str(error))
    if status is None:
        raise error
    return status[1].lower()


@dataclass
class Transfer:
    handle: nixl_xfer_handle
    size: int
    polled: float


class Link:
    """Reads from a prefill, or writes to storage, at a steady rate."""

    def __init__(
        self,
        agent: nixl_agent,
        counts: LinkCounts,
        local: nixl_prepped_dlist_handle,
        remote: nixl_prepped_dlist_handle,
    ) -> None:
        self.counts = counts
        self.most_blocks = USUAL_BLOCKS
        self.due = math.inf
        self._agent = agent
        self._local = local
        self._remote = remote
        self._rate = 0.0
        self._open: dict[str, Transfer] = {}
        self._random = random.Random(f"{agent.name} {counts.peer}")

    @property
    def busy(self) -> bool:
        return bool(self._open or self.counts.waiting)

    def pace(self, rate: float) -> None:
        if rate != self._rate:
            self._rate = rate
            self.due = time.monotonic() + self._random.random() / rate if rate else math.inf

    def step(self, poll_delay: float) -> None:
        now = time.monotonic()
        for request, transfer in list(self._open.items()):
            if now - transfer.polled >= poll_delay:
                transfer.polled = now
                self._poll(request, transfer)
        if now >= self.due:
            # An agent that fell behind, or whose peer does not answer, turns requests away.
            self.due = max(self.due + 1 / self._rate, now)
            if len(self._open) < MOST_OPEN:
                self.counts.waiting += 1
        while self.counts.waiting and len(self._open) < MOST_OPEN:
            self.counts.waiting -= 1
            self._post()
        self.counts.open = list(self._open)

    def _post(self) -> None:
        blocks = self._random.sample(range(CACHE_BLOCKS), self._random.randint(1, self.most_blocks))
        request = f"cmpl-{self._random.getrandbits(32):08x}:1"
        # The notification tells a prefill that it may free the request's blocks.
        operation, note = ("READ", request) if self.counts.backend == "ucx" else ("WRITE", "")
        try:
            handle = self._agent.make_prepped_xfer(
                operation, self._local, blocks, self._remote, blocks, note.encode()
            )
            self._open[request] = Transfer(handle, len(blocks) * BLOCK_BYTES, time.monotonic())
            self._settle(request, self._agent.transfer(handle))
        except Exception as error:  # NIXL's exceptions share no narrower base.
            self._fail(request, error)

    def _poll(self, request: str, transfer: Transfer) -> None:
        try:
            self._settle(request, self._agent.check_xfer_state(transfer.handle))
        except Exception as error:
            self._fail(request, error)

    def _settle(self, request: str, state: str) -> None:
        if state == "DONE":
            transfer = self._open.pop(request)
            self.counts.transfers += 1
            self.counts.bytes += transfer.size
            transfer.handle.release()

    def _fail(self, request: str, error: Exception) -> None:
        status = cause(error)
        self.counts.failures[status] = self.counts.failures.get(status, 0) + 1
        if transfer := self._open.pop(request, None):
            transfer.handle.release()
