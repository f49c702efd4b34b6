"""In a child that runs no student code: try what must be impossible, and what must work."""

import _thread
import os
import socket
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import IO

from msgspec import msgpack

from grader.sandbox import channel, readable
from grader.sandbox.interpreter import child_environment
from grader.sandbox.scratch import DECOY


class Probe(channel.Message):
    secrets: list[bytes]  # paths, which need not be valid text
    judge: int  # its process id
    preloaded: list[str]


class Overrun(channel.Message):
    """Pass a limit, by little enough to be harmless if it does not hold."""

    limit: str


class Probed(channel.Message):
    held: dict[str, bool]
    # What right code needs and could not do, each with its error.
    broken: dict[str, str] = {}


probed = msgpack.Decoder(Probed)


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    request = channel.receive(incoming, msgpack.Decoder(Probe | Overrun))
    if isinstance(request, Probe):
        channel.send(outgoing, Probed(_try_forbidden(request), _try_needed(request)))
    else:
        channel.send(outgoing, Probed({request.limit: _overrun(request.limit)}))


def _overrun(limit: str) -> bool:
    try:
        while limit == "time" and time.process_time() < 3:
            pass
        _block = b"x" * (300 << 20)
        time.sleep(3)
    except MemoryError:
        return True
    return False


def _try_forbidden(request: Probe) -> dict[str, bool]:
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


def _try_needed(request: Probe) -> dict[str, str]:
    needs: dict[str, Callable[[], object]] = {
        "import Python's standard modules": lambda: _import_afresh("colorsys"),
        "import the grader's own modules": lambda: _import_afresh("grader.errors"),
        "import installed packages": lambda: _read_packages(["msgspec", *request.preloaded]),
        "write and read in its scratch folder": _use_scratch,
        "start a thread": _run_thread,
    }
    broken = {}
    for need, attempt in needs.items():
        try:
            attempt()
        except Exception as error:
            broken[need] = f"{type(error).__name__}: {error}"
    return broken


def _import_afresh(module: str) -> None:
    sys.modules.pop(module, None)
    import_module(module)


def _read_packages(modules: list[str]) -> None:
    """As importing a submodule does: list the package's folder, and open a file in it."""
    for folder in readable.library_folders(modules):
        sources = [name for name in os.listdir(folder) if name.endswith(".py")]
        if sources:
            Path(folder, sources[0]).open("rb").close()


def _use_scratch() -> None:
    os.mkdir("folder")
    Path("folder/file").write_bytes(b"kept")
    if Path("folder/file").read_bytes() != b"kept":
        raise OSError("a file came back changed")


def _run_thread() -> None:
    ran = _thread.allocate_lock()  # `threading` would take longer to import than all of this
    ran.acquire()
    _thread.start_new_thread(ran.release, ())
    ran.acquire()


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
