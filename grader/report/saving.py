"""Saves a report without losing what a person wrote.

A page or an XML report ends in a comment with a checksum. While that fits, the file is as the
grader wrote it, and may be replaced. Any other file is first kept under a new name.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

from grader.errors import InputError
from grader.files import write_whole

_STAMP = re.compile(rb"<!-- grade (\w*):(\w+) -->\n?")
_NEVER_A_REPORT = (".py", ".ipynb", ".csv")


def check_report_path(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a name that code, marks or the command's input goes by."""
    if path.suffix.lower() in _NEVER_A_REPORT or path.resolve() in map(Path.resolve, inputs):
        raise InputError(f"The report would replace {path}. Give it a name of its own.")


def save_report(path: Path, report: bytes, tell: Callable[[str], None], inputs: str = "") -> None:
    """`inputs` is a digest of what the report shows, which `stamped_inputs` gives back."""
    before = read_or_empty(path)
    if before not in (b"", report) and not is_untouched(path, before):
        keep_copy(path, tell)
    write_whole(path, report + f"<!-- grade {inputs}:{_checksum(path, report)} -->\n".encode())


def is_untouched(path: Path, content: bytes) -> bool:
    stamp = _find_stamp(content)
    if not stamp or stamp.end() != len(content):
        return False
    return stamp[2].decode() == _checksum(path, content[: stamp.start()])


def stamped_inputs(content: bytes) -> str | None:
    stamp = _find_stamp(content)
    return stamp[1].decode() if stamp else None


def keep_copy(
    path: Path, tell: Callable[[str], None], why: str = "may hold a person's own changes"
) -> None:
    """Move the file to the first free name of `grades.kept-1.csv`, `grades.kept-2.csv`, ..."""
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    tell(f"{path} {why}, so it is kept as {kept.name}.")


def read_or_empty(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _find_stamp(content: bytes) -> re.Match[bytes] | None:
    return _STAMP.match(content, max(content.rfind(b"<!-- grade "), 0))


def _checksum(path: Path, report: bytes) -> str:
    # The name counts, so that a copy which someone made to keep is theirs.
    return hashlib.sha256(ascii(path.name).encode() + report).hexdigest()[:16]
