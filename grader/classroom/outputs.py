"""The output folder: our files are replaced whole, and nobody else's are touched."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec

from grader.assignment.cache import digest
from grader.classroom.sheet import as_csv
from grader.classroom.store import STORE, Store, read_results
from grader.errors import InputError
from grader.files import write_whole
from grader.report.findings import concerns
from grader.report.text import spreadsheet_cell
from grader.result import Result, tidy

RESULTS, GRADES, INDEX = "results.jsonl", "grades.csv", "index.html"
FEEDBACK, MANUAL = "feedback", "manual.csv"

_WINDOWS_DEVICE = r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?"


def page_names(students: list[str]) -> dict[str, str]:
    """A file name for each student that is safe, and theirs alone, on any disk."""
    folded = {student: unicodedata.normalize("NFKD", student).casefold() for student in students}
    taken = Counter(folded.values())
    names = {}
    for student in students:
        stem = re.sub(r"^\W|[^\w .@()-]", "_", student)[:50]
        if re.fullmatch(_WINDOWS_DEVICE, stem, re.I):
            stem = f"_{stem}"
        if stem != student or taken[folded[student]] > 1:
            stem += "~" + digest(student.encode())[:12]
        names[student] = f"{stem}.html"
    return names


def check_apart(folder: Path, paths: list[Path]) -> None:
    """The output folder may lie beside the students' work, but never be it or lie within it."""
    out = folder.resolve()
    for path in map(Path.resolve, paths):
        if path == out and len(paths) > 1 and (out / STORE).exists():
            continue  # `grade *` names the last run's output too.
        if path == out or path in out.parents:
            used = out.exists() and not _is_ours(out) and {*os.listdir(out)} - {MANUAL, FEEDBACK}
            if len(paths) > 1 or out.parent != path or used:
                raise InputError(f"{folder} is among the students' work. Choose another --out.")


def claim(folder: Path, pages: Iterable[str]) -> None:
    """Make the output folder, unless someone else's files lie where ours would go."""
    if not _is_ours(folder):
        for name in (RESULTS, GRADES, INDEX, *(f"{FEEDBACK}/{page}" for page in pages)):
            if (folder / name).exists():
                raise InputError(
                    f"grade did not write {folder / name}, and will not replace it. "
                    "Move it, or choose another folder with --out."
                )
    (folder / FEEDBACK).mkdir(parents=True, exist_ok=True)


class Outputs:
    """The store hears of a file before it is written, so a crash leaves none unaccounted for."""

    def __init__(self, folder: Path, store: Store, tell: Callable[[str], None]) -> None:
        self._folder, self._store, self._tell = folder, store, tell
        self._stamps = store.pages()

    def keep_only(self, pages: Iterable[str]) -> None:
        """Remove the pages of students who are gone, and what a killed run half wrote."""
        wanted = set(pages)
        gone = self._stamps.keys() - wanted
        if gone and (grades := self._folder / GRADES).exists():
            why = f"has {len(gone)} student{'s' * (len(gone) > 1)} whom this class lacks"
            self._set_aside(grades, why)
        for name in gone:
            (self._folder / FEEDBACK / Path(name).name).unlink(missing_ok=True)
            self._store.forget_page(name)
        ours = {RESULTS, GRADES, INDEX, *self._stamps}
        for pattern in (".*.partial", f"{FEEDBACK}/.*.partial"):
            for partial in self._folder.glob(pattern):
                if partial.name[1:].rsplit(".", 2)[0] in ours:
                    partial.unlink()

    def has_page(self, name: str, inputs: str) -> bool:
        """Is the page there, made from these inputs, and as we wrote it?"""
        page = _content(self._folder / FEEDBACK / name)
        return self._stamps.get(name) == digest(inputs.encode(), page)

    def write_page(self, name: str, inputs: str, page: bytes) -> None:
        path = self._folder / FEEDBACK / name
        if name not in self._stamps and _content(path) not in (b"", page):
            self._set_aside(path)
        self._store.note_page(name, digest(inputs.encode(), page))
        write_whole(path, page)

    def write_table(self, name: str, content: bytes) -> None:
        path = self._folder / name
        before = _content(path)
        if before not in (b"", content) and not self._store.wrote_table(digest(before)):
            self._set_aside(path)
        self._store.note_table(digest(content))
        write_whole(path, content)

    def _set_aside(self, path: Path, why: str = "was not as grade wrote it") -> None:
        names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        self._tell(f"{path} {why}, so it is kept as {kept.name}.")


def as_lines(results: Iterable[Result]) -> bytes:
    return b"".join(msgspec.json.encode(result) + b"\n" for result in results)


def as_grades(results: Iterable[Result], exercises: list[str]) -> bytes:
    return as_csv(_grade_rows(results, exercises)).encode()


def _grade_rows(results: Iterable[Result], exercises: list[str]) -> Iterator[list[object]]:
    yield ["student", "score", "max_score", *exercises, "name", "late", "attention", "comment"]
    for result in results:
        scores = {row.name: tidy(row.score) for row in result.exercises if row.status != "error"}
        texts = [result.name, "late" * result.late, " ".join(concerns(result)), result.comment]
        yield [
            spreadsheet_cell(result.student),
            "" if result.has_error else tidy(result.score),
            tidy(result.max_score),
            *(scores.get(name, "") for name in exercises),
            *(spreadsheet_cell(text or "") for text in texts),
        ]


def _is_ours(folder: Path) -> bool:
    with suppress(InputError):
        return (folder / STORE).exists() or next(read_results(folder / RESULTS), None) is not None
    return False


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
