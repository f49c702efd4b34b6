"""The fork server: a process that has numpy loaded and has never seen an assignment or a
submission. Each child is a fork of it, so none can find an answer in its own memory."""

import ctypes
import gc
import importlib
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from msgspec import msgpack

from grader.sandbox import entry, scratch
from grader.sandbox.confine import Confiner

MAX_ORDER = 1 << 16


def multiply(descriptor: int) -> NoReturn:
    """Fork a server for each socket that arrives, so that all share one import of numpy."""
    control = _detach(descriptor)
    try:
        entry.prepare()
        while True:
            cores, (end,), _, _ = socket.recv_fds(control, MAX_ORDER, 1)  # raises once it is closed
            if not os.fork():
                control.close()
                os.sched_setaffinity(0, msgpack.decode(cores))
                serve(end)
            os.close(end)
    finally:
        with suppress(BaseException):
            while True:
                os.wait()  # raises once the last server has ended
        os._exit(0)


def serve(descriptor: int) -> NoReturn:
    """Obey the launcher at the other end of this socket, and clean up when it is gone."""
    children: dict[int, str] = {}
    folders = None
    try:
        control = _detach(descriptor)
        folders = scratch.Scratch()
        _forget_environment()
        entry.prepare()
        while True:
            order, descriptors, _, _ = socket.recv_fds(control, MAX_ORDER, 2)
            match msgpack.decode(order):
                case ["hide", secrets]:
                    confiner = Confiner(list(map(os.fsdecode, secrets)), folders.root)
                    gc.freeze()  # a collection in a child would copy every page
                case ["import", name]:
                    with suppress(Exception):  # the child will meet the error, and report it
                        importlib.import_module(name)
                    gc.freeze()
                case ["fork", memory]:
                    folder = folders.new()
                    if not (pid := os.fork()):
                        control.close()
                        _become_child(confiner, folder, memory, *descriptors)
                    children[pid] = folder
                    for end in descriptors:
                        os.close(end)
                case ["reap", pid, wants_status]:
                    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                    if wants_status:
                        control.send(msgpack.encode(status))
                    scratch.remove(children.pop(pid))
    finally:
        try:
            for pid in children:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
            if folders:
                scratch.remove(folders.root)
        finally:
            os._exit(0)


def _detach(descriptor: int) -> socket.socket:
    """Leave the grader's terminal and files, and outlive its Ctrl-C long enough to clean up."""
    with suppress(PermissionError):  # a spawned server starts in a session of its own
        os.setsid()
    control = socket.socket(fileno=os.dup2(descriptor, 3))
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    # A Python built without close_range, as conda's are, tries each number in turn.
    highest = os.sysconf("SC_OPEN_MAX")
    with suppress(OSError):
        highest = max(map(int, os.listdir("/proc/self/fd")))
    os.closerange(4, highest + 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    return control


def _forget_environment() -> None:
    """Wipe the environment from memory too: clearing it leaves the bytes for a child to find."""
    entries = ctypes.POINTER(ctypes.c_void_p).in_dll(ctypes.CDLL(None), "environ")
    kept = scratch.child_environment()
    copies = [value for value in os.environb.values() if len(value) > 1]  # single bytes are shared
    addresses: list[int] = []
    while entries[len(addresses)]:
        addresses.append(entries[len(addresses)])
    os.environ.clear()
    for address in addresses:
        ctypes.memset(address, 0, len(ctypes.string_at(address)))
    for value in copies:
        ctypes.memset(ctypes.c_char_p(value), 0, len(value))
    os.environ.update(kept)


def _become_child(confiner: Confiner, folder: str, memory: int, *ends: int) -> NoReturn:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        gc.enable()
        # Only the exit closes these, so the judge never kills, and calls a crash, one that exits.
        incoming, outgoing = os.fdopen(ends[0], "rb"), os.fdopen(ends[1], "wb")
        entry.run(incoming, outgoing, confiner.confine(folder, memory))
    finally:
        os._exit(1)
