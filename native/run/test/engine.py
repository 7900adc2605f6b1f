"""An engine on live NIXL that takes its arguments as steps, in order.

A number makes that many transfers, and prints the count so far. "await=PATH" waits for a file,
"signal=NAME" waits for a signal, and "title" sets a process title, which blanks /proc's copy of the
environment. "fail" exits with 1, and does not close the agent. Any other argument is ignored.
"""

import ctypes
import os
import signal
import sys
import tempfile
import time

from setproctitle import setproctitle

SIZE = 4096
STEPS = [word.partition("=") for word in sys.argv[1:]]


class Storage:
    def __init__(self):
        from nixl_cu12._api import nixl_agent, nixl_agent_config

        self.nixl = nixl_agent("engine", nixl_agent_config(backends=["POSIX"]))
        self.memory = ctypes.create_string_buffer(SIZE)
        self.file, path = tempfile.mkstemp(dir="/tmp")
        os.unlink(path)
        local = self.nixl.register_memory([(ctypes.addressof(self.memory), SIZE, 0, "")], "DRAM")
        remote = self.nixl.register_memory([(0, SIZE, self.file, "")], "FILE")
        self.handle = self.nixl.initialize_xfer("WRITE", local.trim(), remote.trim(), "engine")
        self.count = 0

    def write(self, times):
        for _ in range(times):
            state = self.nixl.transfer(self.handle)
            while state == "PROC":
                state = self.nixl.check_xfer_state(self.handle)
            assert state == "DONE"
        self.count += times
        print(f"made {self.count}", flush=True)


def main():
    # Blocked before any thread starts, so that sigwait alone gets them.
    signal.pthread_sigmask(
        signal.SIG_BLOCK, [signal.Signals[value] for step, _, value in STEPS if step == "signal"]
    )
    storage = None
    for step, _, value in STEPS:
        if step.isdigit():
            storage = storage or Storage()
            storage.write(int(step))
        elif step == "await":
            deadline = time.monotonic() + 300
            while not os.path.exists(value) and time.monotonic() < deadline:
                time.sleep(0.02)
        elif step == "signal":
            signal.sigwait([signal.Signals[value]])
        elif step == "title":
            setproctitle("engine::worker")
        elif step == "fail":
            ctypes.CDLL(None).exit(1)


main()
