"""The two kinds of process in the fleet. Each holds one Mooncake engine and its cache of blocks."""

import copy
import ctypes
import importlib
import os
import random
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

from messages import BLOCK_BYTES, CACHE_BLOCKS, Card, Counts, LinkCounts, Orders

HOST = "127.0.0.1"
USUAL_BLOCKS = 8


class Engine:
    def __init__(self, name: str) -> None:
        # Loading it starts threads, which a fork would lose, so each process loads its own.
        self.mooncake = importlib.import_module("mooncake.engine").TransferEngine()
        if self.mooncake.initialize(HOST, "P2PHANDSHAKE", "tcp", "") != 0:
            raise RuntimeError("Mooncake did not start")
        self._cache = ctypes.create_string_buffer(CACHE_BLOCKS * BLOCK_BYTES)
        self.address = ctypes.addressof(self._cache)
        if self.mooncake.batch_register_memory([self.address], [len(self._cache)]) != 0:
            raise RuntimeError("Mooncake did not register the cache")
        self.counts = Counts(name, os.getpid(), registered=len(self._cache))
        self.changed = threading.Condition()  # It guards the counts, and a sender's orders.

    def run(self, fleet: Connection) -> None:
        fleet.send(Card(f"{HOST}:{self.mooncake.get_rpc_port()}", b"", self.address))
        orders = Orders()
        while not orders.leave:
            orders = fleet.recv()
            with self.changed:
                self.obey(orders)
                self.changed.notify_all()
                counts = copy.deepcopy(self.counts)
            fleet.send(counts)
        os._exit(0)  # A sender may be inside a call that cannot be interrupted.

    def obey(self, orders: Orders) -> None:
        """Takes up new orders."""


class Decode(Engine):
    """Is written to by Mooncake's own threads, and so starts no transfer."""


class Prefill(Engine):
    """Writes each request's blocks to a decode."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._senders: dict[str, Sender] = {}

    def obey(self, orders: Orders) -> None:
        for decode in orders.peers:
            if decode.name not in self._senders:
                self._senders[decode.name] = Sender(self, decode)
                self._senders[decode.name].start()
            sender = self._senders[decode.name]
            sender.rate = orders.writes_per_second
            sender.blocks = orders.most_blocks.get(decode.name, USUAL_BLOCKS)
            sender.counts.waiting += orders.burst


class Sender(threading.Thread):
    """Makes one blocking call for each request, as the sender threads of SGLang and vLLM do."""

    def __init__(self, prefill: Prefill, decode: Card) -> None:
        super().__init__(daemon=True)
        self.counts = LinkCounts("mooncake", decode.name)
        self.rate = 0.0
        self.blocks = USUAL_BLOCKS
        self._prefill = prefill
        self._decode = decode
        self._began = 0.0
        prefill.counts.links.append(self.counts)

    def run(self) -> None:
        while True:
            with self._prefill.changed:
                self._await_request()
                self.counts.open = [f"room-{random.getrandbits(32):08x}"]
            blocks = self.blocks
            failed = self._write(random.choices(range(CACHE_BLOCKS), k=blocks)) != 0
            with self._prefill.changed:
                self.counts.open = []
                if failed:  # Mooncake gives its callers no cause.
                    self.counts.failures["failed"] = self.counts.failures.get("failed", 0) + 1
                else:
                    self.counts.transfers += 1
                    self.counts.bytes += blocks * BLOCK_BYTES

    def _await_request(self) -> None:
        while not self.counts.waiting:
            pause = self._began + 1 / self.rate - time.monotonic() if self.rate else None
            if pause is not None and pause <= 0:
                self.counts.waiting += 1
            else:
                self._prefill.changed.wait(pause)
        self.counts.waiting -= 1
        self._began = time.monotonic()

    def _write(self, blocks: list[int]) -> Any:
        mooncake, peer = self._prefill.mooncake, self._decode.name
        ours = [self._prefill.address + block * BLOCK_BYTES for block in blocks]
        theirs = [self._decode.address + block * BLOCK_BYTES for block in blocks]
        if len(blocks) == 1:
            return mooncake.transfer_sync_write(peer, ours[0], theirs[0], BLOCK_BYTES)
        return mooncake.batch_transfer_sync_write(peer, ours, theirs, [BLOCK_BYTES] * len(blocks))
