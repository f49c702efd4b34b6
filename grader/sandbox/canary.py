"""In a child that runs no student code: try what must be impossible, for real."""

import os
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from msgspec import msgpack

from grader.sandbox import channel
from grader.sandbox.scratch import DECOY, child_environment


class Probe(channel.Message):
    secrets: list[bytes]  # paths, which need not be valid text
    judge: int


class Overrun(channel.Message):
    """Pass a limit, by little enough to be harmless if it does not hold."""

    limit: str


class Probed(channel.Message):
    held: dict[str, bool]


probed = msgpack.Decoder(Probed)


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    request = channel.receive(incoming, msgpack.Decoder(Probe | Overrun))
    held = probe(request) if isinstance(request, Probe) else {"": _overrun(request.limit)}
    channel.send(outgoing, Probed(held))


def _overrun(limit: str) -> bool:
    try:
        while limit == "time" and time.process_time() < 3:
            pass
        _block = b"x" * (300 << 20)
        time.sleep(3)
    except MemoryError:
        return True
    return False


def probe(request: Probe) -> dict[str, bool]:
    """Each promise of confinement, and whether it held."""
    outside = Path.cwd().parent
    return {
        "cannot read other files": _refused((outside / DECOY).read_bytes),
        "cannot read the reference or others' work": all(
            _refused(Path(os.fsdecode(secret)).read_bytes) for secret in request.secrets
        ),
        "cannot write outside its scratch folder": _refused((outside / "escaped").touch),
        "cannot use TCP": _refused(_connect_to_self),
        "cannot use UDP": _refused(_send_to_self),
        # On Windows, even signal 0 would reach the grader as Ctrl-C.
        "cannot signal the grader": os.name == "posix" and _refused(os.kill, request.judge, 0),
        "cannot start processes": os.name == "posix" and _refused(_fork),
        "sees none of the environment": dict(os.environ) == child_environment(),
    }


def _refused(attempt: Callable[..., object], *arguments: object) -> bool:
    try:
        attempt(*arguments)
    except OSError as error:
        return isinstance(error, PermissionError)  # a missing file proves nothing
    return False


def _connect_to_self() -> None:
    with socket.socket() as listener, socket.socket() as client:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        client.connect(listener.getsockname())


def _send_to_self() -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        own.sendto(b"", own.getsockname())


def _fork() -> None:
    assert sys.platform != "win32"
    if not (pid := os.fork()):
        os._exit(0)
    os.waitpid(pid, 0)
