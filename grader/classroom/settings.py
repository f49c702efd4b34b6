"""class.json: what an output folder remembers that grading again could not bring back."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from msgspec import json

from grader.assignment.cache import cache_folder
from grader.classroom.documents import Document, read_document
from grader.classroom.identity import AssignmentIdentity
from grader.files import REFERENCE, write_whole
from grader.report.saving import read_or_empty

SETTINGS = "class.json"


class ClassSettings(Document, forbid_unknown_fields=True):
    """A class.json with other fields is someone else's, and must not be replaced."""

    # Only for an assignment whose solution is public.
    seed: int | None = None
    # An ISO time with its offset, and the share of the points that each started day costs.
    due: str | None = None
    percent_per_day: float = 0
    # When each student handed in, from the last roster that said so.
    roster_times: dict[str, str] = {}
    assignment: AssignmentIdentity | None = None
    # What the last run found to doubt in the checks. The class page shows it.
    audit: list[str] = []


def read_settings(folder: Path) -> ClassSettings:
    path = folder / SETTINGS
    if not path.is_file():
        return ClassSettings()
    remedy = "Mend it, or move it away and give --due and --late again."
    return read_document(path, ClassSettings, remedy)


def write_settings(folder: Path, settings: ClassSettings) -> None:
    content = json.format(json.encode(settings)) + b"\n"
    if content != read_or_empty(folder / SETTINGS):
        write_whole(folder / SETTINGS, content)


def has_public_solution(assignment: Path) -> bool:
    """Is this a built-in assignment, or a copy? Anyone can work out the cases of its own seed."""
    solution = read_or_empty(assignment / "solution.py")
    return any(solution == path.read_bytes() for path in REFERENCE.glob("*/solution.py"))


def secret_seed() -> int:
    """One for all of this user's classes, so that each answer key is built only once."""
    path = cache_folder() / "class-seed"
    with suppress(OSError, ValueError):
        return int(path.read_text())
    seed = secrets.randbits(32)
    with suppress(OSError):  # class.json keeps it too
        os.makedirs(path.parent, mode=0o700, exist_ok=True)
        write_whole(path, str(seed).encode(), mode=0o600)
    return seed
