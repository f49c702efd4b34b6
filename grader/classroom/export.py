"""Fills one column of an instructor's gradebook export with a class's marks."""

import io
import re
import zipfile
from collections import defaultdict
from pathlib import Path

from grader.classroom.gradebooks import READERS, Gradebook
from grader.classroom.matching import match, participant
from grader.classroom.outputs import FEEDBACK, MANUAL, RESULTS, page_names
from grader.classroom.sheet import as_csv, number
from grader.classroom.store import read_results
from grader.errors import InputError
from grader.files import write_whole
from grader.report.findings import concerns, is_mark
from grader.result import Result, tidy


def export_marks(
    folder: Path, lms: str, roster: Path, item: str | None, points: float | None, out: Path
) -> list[str]:
    """Write the file to import. Returns the lines to tell the instructor."""
    results = list(read_results(folder / RESULTS))
    _check_target(folder, roster, out)
    book = READERS[lms](roster, item)
    if book.item in book.ids + book.names:
        raise InputError(f"The column “{book.sheet.header[book.item]}” is not one for marks.")
    points = points or number(book.points)
    if book.points and not points:
        raise InputError(f"{roster} says the column is out of “{book.points}”. Give --points.")
    matched, unmatched = match(results, book, lms)
    if not matched:
        reasons = "; ".join(f"{who}: {why}" for who, why in list(unmatched.items())[:3])
        raise InputError(f"No student matches a row of {roster} ({reasons}).")
    filled, lists = _fill(book, matched, points)
    lists["Left out, with no sure row"] = [
        f"{_who(result)}: {unmatched[result.student]}"
        for result in results
        if result.student in unmatched
    ]
    lists["Late, with no penalty applied"] = [_who(result) for result in results if result.late]

    rows = [book.sheet.header, *book.top, *(book.sheet.rows[line] for line in filled)]
    table = as_csv(([row[at] for at in book.kept] for row in rows), quote_all=lms == "blackboard")
    _write(out, table.encode())
    scale = f"out of {tidy(points)}" if points else "NOT scaled (give --points to scale)"
    told = [f"Wrote {out}: {len(filled)} marks in “{book.sheet.header[book.item]}”, {scale}."]
    if lms == "moodle":
        archive = out.with_name(f"{out.stem}-feedback.zip")
        _write(archive, _feedback_zip(folder, book, filled, results))
        told.append(f"Wrote {archive}: their feedback pages.")
    for title, entries in lists.items():
        if entries:
            told += ["", f"{title} ({len(entries)}):", *(f"  {entry}" for entry in entries)]
    return told


def _check_target(folder: Path, roster: Path, out: Path) -> None:
    if out.resolve() in {path.resolve() for path in (roster, folder / RESULTS, folder / MANUAL)}:
        raise InputError(f"The export would replace {out}. Choose another file with --out.")
    manual = folder / MANUAL
    if manual.exists() and manual.stat().st_mtime > (folder / RESULTS).stat().st_mtime:
        raise InputError(f"{manual} has changed. Grade the class again to apply it, then export.")


def _fill(
    book: Gradebook, matched: dict[int, Result], points: float | None
) -> tuple[dict[int, Result], dict[str, list[str]]]:
    """Put the marks in. A row with no mark must not be imported: a blank would erase a grade."""
    filled: dict[int, Result] = {}
    lists: dict[str, list[str]] = defaultdict(list)
    for line, row in book.sheet.rows.items():
        result, before = matched.get(line), row[book.item]
        if result is None:
            who = " ".join(row[at] for at in [book.ids[0], *book.names])
            lists["In the roster with no work matched, and left as they are"].append(who)
        elif not is_mark(result):
            why = " ".join(concerns(result))
            lists[f"Left out until marked in {MANUAL}"].append(f"{_who(result)}: {why}")
        elif before.casefold() in ("ex", "excused", "exempt"):
            lists["Excused, and left as they are"].append(_who(result))
        else:
            mark = tidy(result.score * points / result.max_score if points else result.score)
            if number(before) not in (None, mark):
                lists["Marks that will change"].append(f"{_who(result)}: {before} to {mark}")
            row[book.item] = str(mark).replace(".", book.decimal_mark)
            if book.comment is not None and result.comment:
                row[book.comment] = result.comment
            if result.flags and result.automatic_score is None:
                lists["Written, but worth a look"].append(
                    f"{_who(result)}: {' '.join(result.flags)}"
                )
            filled[line] = result
    return filled, lists


def _feedback_zip(
    folder: Path, book: Gradebook, filled: dict[int, Result], results: list[Result]
) -> bytes:
    pages = page_names([result.student for result in results])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for line, result in filled.items():
            page = folder / FEEDBACK / pages[result.student]
            if not page.is_file():
                raise InputError(f"{page} is missing. Grade the class again to restore it.")
            # Moodle reads only the number, and the name before it must hold no underscore.
            name = re.sub(r"[\W_]+", " ", result.name or "").strip() or "Participant"
            own = participant(book.sheet.rows[line][book.ids[0]])
            archive.write(page, f"{name}_{own}_assignsubmission_file/feedback.html")
    return content.getvalue()


def _write(path: Path, content: bytes) -> None:
    try:
        write_whole(path, content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _who(result: Result) -> str:
    return f"{result.student} ({result.name})" if result.name else result.student
