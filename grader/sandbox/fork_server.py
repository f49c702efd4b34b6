"""A fork server: it forks the children of one launcher, and cleans up after them."""

import gc
import os
import signal
import socket
from contextlib import suppress
from functools import cached_property
from typing import NoReturn

from grader.sandbox import entry, linux, scratch
from grader.sandbox.confine import Confiner
from grader.sandbox.servers import receive_orders, send_order


def serve(descriptor: int, modules: tuple[str, ...], root: str, cores: set[int]) -> None:
    """Obey the launcher at the other end of this socket, until it is gone."""
    os.sched_setaffinity(0, cores)
    control = socket.socket(fileno=descriptor)
    server = _ForkServer(control, modules, root)
    try:
        for order, descriptors in receive_orders(control):
            match order:
                case ("hide", str(path)):
                    server.secrets.append(path)
                case ("fork", str() | None as shared_folder):
                    server.fork(shared_folder, *descriptors)
                case ("wait", int(pid)):
                    _, status, usage = os.wait4(pid, 0)
                    peak_memory = usage.ru_maxrss * 1024
                    send_order(control, (os.waitstatus_to_exitcode(status), peak_memory))
                    server.remove_folder(pid)
                case ("forget", int(pid)):
                    os.waitpid(pid, 0)
                    server.remove_folder(pid)
    except Exception as error:
        log(error)  # before the launcher finds the socket closed, and looks for the cause
    finally:
        server.end_children()


def log(error: Exception) -> None:
    """For `Servers.last_error`. `sys.stderr` is not used, as it is silenced for students' code."""
    with suppress(OSError):
        os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))


class _ForkServer:
    def __init__(self, control: socket.socket, modules: tuple[str, ...], root: str) -> None:
        self.secrets: list[str] = []
        self._control, self._modules, self._root = control, modules, root
        self._folders: dict[int, str] = {}  # each child's scratch folder, by its process id
        # Made once, as that is slow in a fresh fork. A child puts its own pipes in their place.
        reading, writing = os.pipe()
        self._incoming, self._outgoing = open(reading, "rb"), open(writing, "wb")  # noqa: SIM115

    @cached_property
    def _confiner(self) -> Confiner:
        confiner = Confiner(self.secrets, self._root, self._modules)
        gc.freeze()
        return confiner

    def fork(self, shared_folder: str | None, incoming: int, outgoing: int) -> None:
        confiner, folder = self._confiner, scratch.make_folder(self._root)
        if not (pid := os.fork()):
            self._become_child(
                confiner, [folder, *filter(None, [shared_folder])], incoming, outgoing
            )
        self._folders[pid] = folder
        os.close(incoming)
        os.close(outgoing)

    def remove_folder(self, pid: int) -> None:
        with suppress(OSError):  # tried again when the root is removed
            scratch.remove(self._folders.pop(pid))

    def end_children(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for pid in list(self._folders):
            with suppress(ChildProcessError):  # SIGTERM came just after it was collected
                if not os.waitpid(pid, os.WNOHANG)[0]:
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
            self.remove_folder(pid)
        self._control.close()

    def _become_child(self, confiner: Confiner, folders: list[str], *pipes: int) -> NoReturn:
        try:
            os.close(self._control.detach())
            linux.restore_default_action(signal.SIGTERM)
            for pipe, stream in zip(pipes, (self._incoming, self._outgoing), strict=True):
                os.dup2(pipe, stream.fileno())
                os.close(pipe)
            entry.run(self._incoming, self._outgoing, confiner, folders)
        except Exception as error:
            log(error)
        finally:
            os._exit(1)
