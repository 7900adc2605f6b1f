"""Makes transfers through NIXL's C interface, as Dynamo does, and prints its own counts.

Usage: capi.py LIBRARY
"""

import ctypes
import sys
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_void_p

SIZE, DRAM, READ, WRITE, IN_PROGRESS = 65536, 0, 0, 1, 1

library = ctypes.CDLL(sys.argv[1])


def call(name, *arguments):
    status = getattr(library, f"nixl_capi_{name}")(*arguments)
    assert status >= 0, f"{name} gave {status}"
    return status


def new(name, *arguments, then=()):
    made = c_void_p()
    call(name, *arguments, byref(made), *then)
    return made


def blocks(memory, lengths):
    made = new("create_xfer_dlist", DRAM)
    for i, length in enumerate(lengths):
        call("xfer_dlist_add_desc", made, byref(memory, 8192 * i), c_size_t(length), c_size_t(0))
    return made


def start(name):
    agent, memory = new("create_agent", name), ctypes.create_string_buffer(SIZE)
    new("create_backend", agent, b"UCX", new("create_params"))
    region = new("create_reg_dlist", DRAM)
    call("reg_dlist_add_desc", region, memory, c_size_t(SIZE), c_size_t(0), None, c_size_t(0))
    call("register_mem", agent, region, None)
    return agent, memory


def run(handle):
    status = call("post_xfer_req", engine, handle, None)
    while status == IN_PROGRESS:
        call("get_notifs", peer, notifications, None)
        status = call("get_xfer_status", engine, handle)
    call("release_xfer_req", engine, handle)


(engine, here), (peer, there) = start(b"engine"), start(b"near")
notifications = new("create_notif_map")
card, length = c_void_p(), c_size_t()
call("get_local_md", peer, byref(card), byref(length))
call("load_remote_md", engine, card, length, byref(c_char_p()))

options = new("create_opt_args")
call("opt_args_set_notif_msg", options, b"request-through-c", c_size_t(17))
call("opt_args_set_has_notif", options, c_bool(True))
local, remote = blocks(here, [10, 200, 3000]), blocks(there, [10, 200, 3000])
sides = [
    new("prep_xfer_dlist", engine, *side, then=[None]) for side in [(b"", local), (b"near", remote)]
]
indices = (c_int * 2)(2, 0), c_size_t(2)
for _ in range(20):
    run(new("create_xfer_req", engine, WRITE, local, remote, b"near", then=[options]))
    run(new("make_xfer_req", engine, READ, sides[0], *indices, sides[1], *indices, then=[options]))
call("destroy_agent", engine)
call("destroy_agent", peer)

print(f"counted registered={SIZE}")
for direction, size in ("tx", 3210), ("rx", 3010):
    print(f"counted transfers ucx near {direction}=20")
    print(f"counted bytes ucx near {direction}={20 * size}")
