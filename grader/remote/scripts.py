"""Runs a whole script as `python script.py ARGS` would, and records all that it did.

Each run has new modules, streams and files. What a script changes inside a library is not undone:
such a script gets a fresh child for each run (`submission/shared_state.py`).
"""

import ast
import builtins
import gc
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType, ModuleType
from typing import Any

from msgspec import Struct

from grader.remote.conversation import Interrupt, Piece, StillAsking, Terminal
from grader.remote.modules import MAX_TEXT, describe
from grader.remote.protocol import Raised

_print = print
_INTERRUPT = "__interrupt__"
MAX_WRITTEN = 2_000_000  # bytes of one file that are sent to the judge


class ScriptInput(Struct):
    stdin: list[str] = []
    args: list[str] = []
    files: dict[str, bytes] = {}


class ScriptRun(Struct, array_like=True):
    conversation: list[Piece]
    # None if the script raised, or was still asking for input when there was no more.
    status: int | None = 0
    # The files that it made or changed, and None for each that it deleted.
    files: dict[str, bytes | None] = {}
    raised: Raised | None = None


class Script:
    """`statements` are (module, first line, source), with those of the script itself last."""

    def __init__(self, statements: Iterable[tuple[str, int, str]], file: str) -> None:
        by_module: dict[str, list[tuple[int, str]]] = {}
        for module, line, source in statements:
            by_module.setdefault(module, []).append((line, source))
        self._file = file
        self._code = {name: _compile(name, own) for name, own in by_module.items()}
        self._opens_files = any("open" in text for own in by_module.values() for _, text in own)
        self._data_files = _read_folder()

    def run(self, given: ScriptInput) -> ScriptRun:
        before = self._data_files | given.files
        _write_files(given.files)
        terminal, folder = Terminal(given.stdin), os.getcwd()
        with _attached(terminal, [self._file, *given.args]):
            status, raised = self._execute(terminal)
        if self._opens_files:
            gc.collect()  # a file that was left open is written out, as at Python's exit
        os.chdir(folder)
        after = _read_folder()
        changed = {name: after.get(name) for name in before | after}
        changed = {name: now for name, now in changed.items() if now != before.get(name)}
        self._restore_folder(after)
        files = {name: now and now[:MAX_WRITTEN] for name, now in sorted(changed.items())}
        return ScriptRun(terminal.pieces(), status, files, raised)

    def _execute(self, terminal: Terminal) -> tuple[int | None, Raised | None]:
        with ExitStack() as undo:
            undo.callback(setattr, terminal, "is_recording", False)
            try:
                for code, module in self._new_modules(undo):
                    exec(code, vars(module))
                _wait_for_threads()
            except SystemExit as end:
                return _exit_status(end.code, terminal), None
            except (EOFError, StillAsking):
                return None, None
            except BaseException as error:
                return None, describe(error, self._code)
        return 0, None

    def _new_modules(self, undo: ExitStack) -> list[tuple[CodeType, ModuleType]]:
        modules = []
        for at, (name, code) in enumerate(self._code.items(), 1):
            is_main = at == len(self._code)
            module = ModuleType("__main__" if is_main else name)
            path = os.path.abspath(self._file if is_main else f"{name}.py")
            vars(module).update({"__file__": path, _INTERRUPT: Interrupt})
            undo.callback(vars(module).clear)
            undo.enter_context(_replaced(sys.modules, {name: module, module.__name__: module}))
            modules.append((code, module))
        return modules

    def _restore_folder(self, now: dict[str, bytes]) -> None:
        for name in now.keys() - self._data_files.keys():
            os.unlink(name)
        for path in reversed(list(_paths(os.curdir))):
            if path.is_dir(follow_symlinks=False) and not os.listdir(path):
                os.rmdir(path)
        _write_files({name: old for name, old in self._data_files.items() if now.get(name) != old})


def _compile(module: str, statements: list[tuple[int, str]]) -> CodeType:
    """A module is compiled whole, so that its docstring and `__future__` imports count."""
    body = []
    for line, source in statements:
        tree = ast.parse("\n" * (line - 1) + source, module)
        if "except" in source:
            _let_interrupts_through(tree)
        body += tree.body
    return compile(ast.Module(body, []), module, "exec", dont_inherit=True)


def _let_interrupts_through(tree: ast.AST) -> None:
    """Beginners ask again in a bare `except:`, which would never end once the input has."""
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Try) and node.handlers:
            handler = ast.ExceptHandler(ast.Name(_INTERRUPT, ast.Load()), None, [ast.Raise()])
            ast.copy_location(handler, node.handlers[0])
            node.handlers.insert(0, ast.fix_missing_locations(handler))


@contextmanager
def _attached(terminal: Terminal, argv: list[str]) -> Iterator[None]:
    streams = {"stdin": terminal.stdin, "stdout": terminal.stdout, "stderr": terminal.stderr}
    originals = {f"__{name}__": stream for name, stream in streams.items()}
    with (
        _replaced(vars(sys), {"argv": argv, **streams, **originals}),
        _replaced(vars(builtins), {"input": terminal.input, "print": _print}),
        # A pause for effect is no fault, and a hundred of them would pass the time limit.
        _replaced(vars(time), {"sleep": lambda seconds: None}),
    ):
        yield


@contextmanager
def _replaced(namespace: dict[str, Any], values: dict[str, Any]) -> Iterator[None]:
    before = {name: namespace[name] for name in values if name in namespace}
    namespace.update(values)
    try:
        yield
    finally:
        for name in values:
            namespace.pop(name, None)
        namespace.update(before)


def _wait_for_threads() -> None:
    if threading := sys.modules.get("threading"):
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()


def _exit_status(code: object, terminal: Terminal) -> int:
    """As Python treats the argument of `sys.exit`."""
    if code is None or isinstance(code, int):
        return int(code or 0) % 256
    terminal.record("error", f"{code}\n"[:MAX_TEXT].encode(errors="replace"))
    return 1


def _paths(folder: str) -> Iterator[os.DirEntry[str]]:
    for path in list(os.scandir(folder)):
        yield path
        if path.is_dir(follow_symlinks=False):
            yield from _paths(path.path)


def _read_folder() -> dict[str, bytes]:
    files = {}
    for path in _paths(os.curdir):
        if path.is_file(follow_symlinks=False):
            with open(path, "rb") as file:
                files[path.path[2:].replace(os.sep, "/")] = file.read()
    return files


def _write_files(files: dict[str, bytes]) -> None:
    for name, content in files.items():
        if folder := os.path.dirname(name):
            os.makedirs(folder, exist_ok=True)
        with open(name, "wb") as file:
            file.write(content)
