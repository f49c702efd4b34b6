"""Start children by fork, on Linux: the judge's side of the fork server."""

import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import msgpack

from grader.errors import GradeError
from grader.sandbox import server
from grader.sandbox.child import Process
from grader.sandbox.limits import DEFAULT_MEMORY

# Importing these costs many times more than grading, so the server does it once for all its
# children. It is not confined, so it imports nothing else at a student's word.
_SHARED_IMPORTS = {"numpy.random", "pandas", "scipy", "matplotlib.pyplot"} | {
    f"scipy.{name}" for name in ("special", "optimize", "linalg", "stats", "sparse")
}
_early: list[tuple[int, socket.socket]] = []
_multipliers: list[socket.socket] = []


def _pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def fork_server_early() -> None:
    """Let the first launcher use a fork of this process, which saves importing numpy twice.
    Only for a process that has read no assignment or submission yet, and has one thread."""
    ours, theirs = _pair()
    with theirs:
        if not (pid := os.fork()):
            server.serve(theirs.fileno())
    _early.append((pid, ours))


@contextmanager
def shared_servers() -> Iterator[None]:
    """Within this, and in processes forked within it, a launcher's server is ready at once."""
    control, process = _spawn("multiply")
    _multipliers.append(control)
    try:
        yield
    finally:
        process.terminate()  # it may still be starting, if nobody needed it
        _multipliers.pop().close()
        process.wait()


def _spawn(function: str) -> tuple[socket.socket, Any]:
    from grader.sandbox.spawning import start_python

    ours, theirs = _pair()
    with theirs:
        code = f"from grader.sandbox import server; server.{function}({theirs.fileno()})"
        return ours, start_python(code, pass_fds=[theirs.fileno()], start_new_session=True)


def _new_server() -> tuple[socket.socket, Callable[[], object]]:
    """Its socket, and what collects its process once it has ended."""
    if _early:
        pid, ours = _early.pop()
        return ours, lambda: os.waitpid(pid, 0)
    for multiplier in _multipliers:
        ours, theirs = _pair()
        with theirs, suppress(OSError):  # it was killed
            socket.send_fds(
                multiplier, [msgpack.encode(os.sched_getaffinity(0))], [theirs.fileno()]
            )
            return ours, lambda: None
        ours.close()
    ours, process = _spawn("serve")
    return ours, process.wait


class Forker:
    def __init__(self, secrets: list[str], ahead: int) -> None:
        self._control, self._wait = _new_server()
        self._imported: set[str] = set()
        self._order("hide", list(map(os.fsencode, secrets)))
        self._spares = [self._fork(DEFAULT_MEMORY) for _ in range(ahead)]

    def start(self, memory: int, imports: list[str]) -> Process:
        shared = _SHARED_IMPORTS.intersection(imports)
        for name in sorted(shared - self._imported):
            self._order("import", name)
            self._imported.add(name)
        if self._spares and not shared and memory == DEFAULT_MEMORY:
            return self._spares.pop(0)
        return self._fork(memory)

    def _fork(self, memory: int) -> Process:
        (their_input, to_child), (from_child, their_output) = os.pipe(), os.pipe()
        process = Process(open(to_child, "wb"), open(from_child, "rb"), self._reap)  # noqa: SIM115
        try:
            self._order("fork", memory, descriptors=[their_input, their_output])
        finally:
            os.close(their_input)
            os.close(their_output)
        return process

    def close(self) -> None:
        with self._control, suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
            while self._control.recv(16):  # until it has cleaned up, and ended
                pass
        for spare in self._spares:
            spare.close_pipes()
        with suppress(ChildProcessError):
            self._wait()

    def _reap(self, pid: int, wants_status: bool) -> int:
        self._order("reap", pid, wants_status)
        if not wants_status:
            return 0
        if not (status := self._control.recv(16)):
            raise GradeError("The grader's fork server has ended. Run the command again.")
        return msgpack.decode(status, type=int)

    def _order(self, *words: object, descriptors: list[int] | None = None) -> None:
        try:
            socket.send_fds(self._control, [msgpack.encode(words)], descriptors or [])
        except OSError as error:
            raise GradeError(f"The grader cannot reach its fork server: {error}.") from error


def available() -> bool:
    """GRADE_START=spawn picks the path of macOS and Windows, so that Linux can test it."""
    return sys.platform == "linux" and os.environ.get("GRADE_START") != "spawn"
