"""Transfers through NIXL and Mooncake by turns, from the same threads, and prints its own count.

Its lines are those of mooncake_calls.py.
"""

import os
from concurrent.futures import ThreadPoolExecutor

from mooncake_calls import BYTES, THREADS, Engine, confine, count, counts, start


def main() -> None:
    confine()
    os.environ.update(
        MC_FORCE_TCP="1", UCX_TLS="tcp,self", UCX_NET_DEVICES="lo", NIXL_LOG_LEVEL="WARN"
    )
    peer, theirs = start()[1].recv()
    from nixl_cu12._api import nixl_agent, nixl_agent_config  # It starts threads.

    engine = Engine()
    # A listener makes an agent safe for threads.
    near, far = (
        nixl_agent(
            name, nixl_agent_config(backends=["UCX"], enable_listen_thread=True, listen_port=port)
        )
        for name, port in [("nixl", 7001), ("far", 7002)]
    )
    for agent in near, far:
        agent.register_memory([(engine.address, BYTES, 0, "")], "DRAM")
    near.add_remote_agent(far.get_agent_metadata())

    def use_both(seed: int) -> None:
        for verb in "write", "read":
            size = 1000 + seed
            sides = [
                near.get_xfer_descs([(engine.address + offset, size, 0)], "DRAM")
                for offset in (0, BYTES // 2)
            ]
            handle = near.initialize_xfer(verb.upper(), *sides, "far")
            state = near.transfer(handle)
            engine.call_each_shape(peer, theirs, seed)  # NIXL's transfer is open meanwhile.
            while state == "PROC":
                state = near.check_xfer_state(handle)
            handle.release()
            count("nixl", "far", verb, size, state == "DONE")

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(use_both, range(THREADS)))
    for link, tally in counts.items():
        print(*link, *tally, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
