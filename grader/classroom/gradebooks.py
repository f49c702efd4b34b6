"""What each LMS's gradebook export holds, and what its import wants back."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from grader.classroom.sheet import Sheet, number, read_sheet, squashed
from grader.errors import InputError


class Gradebook(Struct, kw_only=True):
    """An instructor's export. Columns are given by position."""

    # It holds students' rows only.
    sheet: Sheet
    # The column to fill, and what it is out of, as written (empty where the export is silent).
    item: int
    points: str
    # The columns that identify a student. The first is the one that the LMS's downloads use.
    ids: list[int]
    names: list[int]
    # The columns that go back with the item. Other items stay out: their marks may be stale.
    kept: list[int]
    # The rows above the students'.
    top: list[list[str]]
    group: int | None = None
    comment: int | None = None
    decimal_mark: str = "."


def canvas(path: Path, item: str | None) -> Gradebook:
    sheet = _read(path, "Canvas", "ID")
    ids = [at for title in ("ID", "SIS User ID", "SIS Login ID") for at in sheet.columns(title)]
    # Canvas checks these by position.
    order = ("Student", "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Root Account")
    kept = [at for title in (*order, "Section") for at in sheet.columns(title)]
    names = sheet.columns("Student")
    if not names or not sheet.columns("Section"):
        raise InputError(f"Canvas needs the columns Student, ID and Section, unlike {path}.")
    chosen = _choose(sheet, item, r"(.*?)\s*\(\d+\)")
    top, points = [sheet.header], ""
    for line, row in list(sheet.rows.items()):
        if squashed(row[names[0]]) == "pointspossible":
            top.append(row)
            points = row[chosen]
        if not any(row[at] for at in ids):
            del sheet.rows[line]
    return Gradebook(
        sheet=sheet, item=chosen, points=points, ids=ids, names=names, kept=kept, top=top
    )


def moodle(path: Path, item: str | None) -> Gradebook:
    # The titles follow the instructor's language, but the columns' order does not.
    titles = {"identifier", squashed(item or "grade")}
    needs = "“Identifier”. For a worksheet in another language, name the grade column with --item"
    sheet = read_sheet(path, lambda cell: squashed(cell) in titles, needs)
    chosen = _choose(sheet, item, "(grade)")
    identifier, maximum = sheet.column("Identifier"), sheet.column("Maximum grade")
    names = sheet.columns("Full name")
    if identifier is None:
        identifier, names, maximum = 0, [1], min(chosen + 1, len(sheet.header) - 1)
    maxima = [row[maximum] for row in sheet.rows.values() if maximum is not None]
    most = max(set(maxima), key=lambda cell: number(cell) or 0, default="")
    return Gradebook(
        sheet=sheet,
        item=chosen,
        points=most,
        ids=[identifier, *sheet.columns("Email address", "ID number", "Username")],
        names=names,
        kept=[at for at, title in enumerate(sheet.header) if title],
        top=[sheet.header],
        group=sheet.column("Group"),
        comment=sheet.column("Feedback comments"),
        decimal_mark="," if "," in most else ".",
    )


def brightspace(path: Path, item: str | None) -> Gradebook:
    sheet = _read(path, "Brightspace", "OrgDefinedId", "Username")
    chosen = _choose(sheet, item, r"(.*?) Points Grade(?:\s*<.*>)?")
    points = _points(r"MaxPoints:\s*([\d.,]+)", sheet.header[chosen])
    sheet.header[chosen] = re.sub(r"\s*<[^<]*>$", "", sheet.header[chosen])
    # Every row must end with this column, so any that the export has gives way to it.
    sheet.header.append("End-of-Line Indicator")
    for row in sheet.rows.values():
        row.append("#")
    ids = sheet.columns("OrgDefinedId", "Username")
    return Gradebook(
        sheet=sheet,
        item=chosen,
        points=points,
        ids=ids + sheet.columns("Email"),
        names=sheet.columns("First Name", "Last Name"),
        kept=[*ids, chosen, len(sheet.header) - 1],
        top=[sheet.header],
    )


def blackboard(path: Path, item: str | None) -> Gradebook:
    sheet = _read(path, "Blackboard", "Username")
    # Only a column with its id will do: any other becomes a new column worth nothing.
    chosen = _choose(sheet, item, r"(.*?)\s*(?:\[[^\[]*\])?\s*\|\s*\d+")
    ids = sheet.columns("Username") + sheet.columns("Student ID")
    names = sheet.columns("First Name", "Last Name")
    return Gradebook(
        sheet=sheet,
        item=chosen,
        points=_points(r"Total Pts:\s*([\d.,]+)", sheet.header[chosen]),
        ids=ids,
        names=names,
        kept=sorted(ids + names),
        top=[sheet.header],
    )


READERS: dict[str, Callable[[Path, str | None], Gradebook]] = {
    reader.__name__: reader for reader in (canvas, moodle, brightspace, blackboard)
}


def _read(path: Path, lms: str, *id_titles: str) -> Sheet:
    wanted = {squashed(title) for title in id_titles}
    needs = f"“{'” or “'.join(id_titles)}”. Give --roster the gradebook as {lms} exports it"
    return read_sheet(path, lambda cell: squashed(cell) in wanted, needs)


def _choose(sheet: Sheet, item: str | None, pattern: str) -> int:
    """The one column that `item` means. `pattern` finds items' columns, and their bare titles."""
    matches = {at: re.fullmatch(pattern, title, re.I) for at, title in enumerate(sheet.header)}
    titles = {at: match[1] for at, match in matches.items() if match}
    if item is None:
        found = list(titles)
    else:
        wanted = item.strip().casefold()
        found = [at for at, title in titles.items() if title.casefold() == wanted]
        found = found or [at for at, title in enumerate(sheet.header) if title.casefold() == wanted]
    if len(found) == 1:
        return found[0]
    choices = ", ".join(f"“{sheet.header[at]}”" for at in found or titles)
    if not choices:
        raise InputError(f"{sheet.path} has no column for marks. Add the item, and export again.")
    raise InputError(f"Choose the column of {sheet.path} to fill with --item: {choices}.")


def _points(pattern: str, title: str) -> str:
    found = re.search(pattern, title, re.I)
    return found[1] if found else ""
