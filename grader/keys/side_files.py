"""Notes each file and folder that an author's code reads, since the key depends on them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from grader.assignment.cache import cache_folder, digest
from grader.assignment.draft import AUTHOR_FILES
from grader.files import PACKAGE

_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
# For each key that is being built: its folder, and the paths that were read.
_noting: list[tuple[Path, set[str]]] = []


@contextmanager
def noting_reads(folder: Path) -> Iterator[set[str]]:
    """The paths start at the folder, if they lie in it."""
    _install_hook()
    _noting.append((folder, read := set[str]()))
    try:
        yield read
    finally:
        _noting.pop()


def contents_digest(folder: Path, paths: list[str]) -> str:
    return digest(*(_contents(folder / path) for path in paths))


def _contents(path: Path) -> bytes | str:
    try:
        return "/".join(sorted(os.listdir(path))) if path.is_dir() else b"+" + path.read_bytes()
    except OSError:
        return b""


@cache
def _install_hook() -> None:
    sys.addaudithook(_note)  # it cannot be removed again


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if not _noting or event not in _EVENTS or not isinstance(arguments[0], str | os.PathLike):
        return
    is_writing = event == "open" and arguments[2] & os.O_WRONLY
    if is_writing or not _is_for_author():
        return
    folder, read = _noting[-1]
    path = Path(os.path.abspath(arguments[0]))
    if path.is_relative_to(folder):
        read.add(path.relative_to(folder).as_posix())
    elif not any(map(path.is_relative_to, _system_folders())):
        read.add(str(path))


def _is_for_author() -> bool:
    """Whether an author's file has asked for this, and not the grader or the import system."""
    frame = sys._getframe(2)
    while Path(file := frame.f_code.co_filename).name not in AUTHOR_FILES:
        is_searching = "importlib" in file and frame.f_code.co_name != "get_data"
        if is_searching or "sandbox" in Path(file).parts or not frame.f_back:
            return False
        frame = frame.f_back
    return True


def _system_folders() -> list[Path]:
    """What lies in these changes with an install, or with every run."""
    libraries = [entry for entry in sys.path if "-packages" in entry]
    folders = [sys.prefix, sys.base_prefix, *libraries, "/proc", "/sys", "/dev", "/etc", "/usr"]
    return [PACKAGE, cache_folder(), *map(Path, folders)]
