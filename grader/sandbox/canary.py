"""In a child that runs no student code: try what must be impossible, for real."""

import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from grader.sandbox.protocol import Probe
from grader.sandbox.scratch import DECOY, child_environment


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
