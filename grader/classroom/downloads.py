"""Who handed in what, and when, from the names in each LMS's download."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from grader.classroom.listing import Item, read_text
from grader.errors import InputError

GRADESCOPE_METADATA = "submission_metadata.yml"


class Upload(Struct):
    """A file or folder, as one student's. Those of one student and attempt are one work."""

    item: Item
    student: str
    name: str | None = None
    # What the student called the file. None for what the LMS added, which is no work.
    file: str | None = None
    late: bool = False
    # When it was handed in, written so that later attempts sort later.
    time: str | None = None
    # Equal where one upload is listed under each member of a group.
    group: str | None = None
    canvas_file: str | None = None


def recognise_download(items: list[Item]) -> tuple[list[Upload], list[Item]]:
    """The uploads, and the items that no LMS named."""
    for layout in (_gradescope, _moodle, _blackboard, _brightspace, _canvas):
        if uploads := layout(items):
            taken = {upload.item for upload in uploads}
            own = ("index.html", GRADESCOPE_METADATA)
            return uploads, [item for item in items if item not in taken and item.name not in own]
    return [], items


def _named(pattern: str, items: list[Item]) -> list[tuple[Item, re.Match[str]]]:
    return [(item, found) for item in items if (found := re.fullmatch(pattern, item.name))]


def _with_numbered_groups(
    found: list[tuple[Item, re.Match[str]]], file_pattern: str
) -> list[tuple[Item, re.Match[str]]]:
    """In team_101_555_9001_a.py beside team_102_556_9002_a.py, 101 is no user's id but a part of
    the group's name. The sign is one name with several numbers, and two more ids after each."""
    name = r"(?P<name>(?P<stem>[^ .-]*?)_\d+)"
    pattern = re.compile(name + r"_(?P<late>LATE_)?(?P<id>[1-9]\d\d+)(?=_[1-9]\d\d)" + file_pattern)
    groups = [pattern.fullmatch(each.string) for _, each in found]
    names: dict[str, set[str]] = {}
    for group in filter(None, groups):
        names.setdefault(group["stem"], set()).add(group["name"])
    return [
        (item, group if group and len(names[group["stem"]]) > 1 else each)
        for (item, each), group in zip(found, groups, strict=True)
    ]


def _canvas(items: list[Item]) -> list[Upload]:
    # A group's name may end in a small number ("team_1"), which two long ids then follow.
    owner = r"(?P<name>[^ .-]*?(?:_\d\d?(?=_(?:LATE_)?[1-9]\d\d+_[1-9]\d\d))?)_(?P<late>LATE_)?"
    file = r"_(?:(?P<number>[1-9]\d*)_(?P<file>.+)|text\.html|link\.html)"
    files = [item for item in items if not item.is_folder]
    found = _named(r"(?P<name>)(?P<late>LATE_)?anon_(?P<id>[A-Za-z0-9]{5})" + file, files)
    found = found or _with_numbered_groups(_named(owner + r"(?P<id>[1-9]\d*)" + file, files), file)
    # Plain names such as hw_2026_1_a.py fit too, and taking them for Canvas's would merge
    # students. In a real download most names fit, and the user ids differ.
    one_id = len(found) > 1 and len({each["id"] for _, each in found}) == 1
    if 2 * len(found) < len(items) or one_id or not _file_ids_fit(found):
        return []
    uploads = [
        Upload(
            item,
            each["id"],
            each["name"] or None,
            each["file"],
            late=bool(each["late"]),
            group=each["number"],
            canvas_file=each["number"],
        )
        for item, each in found
    ]
    _undo_renaming(uploads)
    return uploads


def _file_ids_fit(found: list[tuple[Item, re.Match[str]]]) -> bool:
    """A file id repeats only where one file is listed under each member of a group."""
    by_file_id = defaultdict(list)
    for item, each in found:
        if each["number"]:
            by_file_id[each["number"]].append((item, each))
    for copies in (copies for copies in by_file_id.values() if len(copies) > 1):
        owners = {each["name"] or each["id"] for _, each in copies}
        files = {(each["file"], item.problem or item.entry("")[1]) for item, each in copies}
        if len(owners) < len(copies) or len(files) > 1:
            return False
    return True


def _undo_renaming(uploads: list[Upload]) -> None:
    """Canvas calls a resubmitted helpers.py "helpers-1.py", which no import would find."""
    by_student = defaultdict(list)
    for upload in uploads:
        by_student[upload.student].append(upload)
    for own in by_student.values():
        for upload in own if len(own) > 1 else ():
            first = re.sub(r"^(\w+)-(\d+|[0-9a-f-]{36})\.py$", r"\1.py", upload.file or "")
            if first and all(other.file != first for other in own):
                upload.file = first


def _moodle(items: list[Item]) -> list[Upload]:
    pattern = r"(?P<name>.*?)_(?:(?P<id>\d+)?_)?assignsubmission_(?P<plugin>[a-z]+)_?(?P<file>.*)"
    return [
        Upload(
            item,
            each["id"] or each["name"],
            each["name"],
            (each["file"] or item.name) if each["plugin"] == "file" else None,
        )
        for item, each in _named(pattern, items)
    ]


def _blackboard(items: list[Item]) -> list[Upload]:
    found = _named(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))", items)
    # The title and the username may both hold "_". A receipt says where they part.
    letters = zip(*(each[1] for _, each in found), strict=False)
    shared = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, letters))
    title = shared.rpartition("_")[0]
    people: dict[str, tuple[str, str | None]] = {}
    originals: dict[str, str] = {}
    for item, each in found:
        receipt = "" if each[3] else read_text(item).replace("\r", "")
        named = re.match(r"\ufeff?Name: (.*) \((.+)\)$", receipt, re.M)
        if named and each[1].endswith(f"_{named[2]}"):
            people[each[1]] = named[2], named[1]
        # A student's comments are in the receipt too, so it may rename only their own files.
        for original, saved in re.findall(r"\tOriginal filename: (.+)\n\tFilename: (.+)", receipt):
            if saved.startswith(item.name.removesuffix(".txt")):
                originals[saved] = original
    uploads = []
    for item, each in found:
        student, name = people.get(each[1], (each[1].removeprefix(f"{title}_"), None))
        file = originals.get(item.name, each[3])
        time = f"{each[2][:10]} {each[2][11:].replace('-', ':')}"
        uploads.append(Upload(item, student, name, file, time=time))
    return uploads


def _brightspace(items: list[Item]) -> list[Upload]:
    when = r"(\w+\.? \w+[.,]* \d{4}),? (\d{1,2})[_:]?(\d\d)(?:\s?([APap])\.?[Mm]\.?)?"
    uploads = []
    for item, each in _named(rf"(\d+-\d+) - (.+?) - {when}(?: - (.+))?", items):
        student, name, day, hour, minute, half, file = each.groups()
        hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
        if date := _date(day):
            time = f"{date} {hours:02}:{minute}"
            uploads.append(Upload(item, student, name, file or item.name, time=time))
    # A group's attempts have one id, but each has the name of the member who handed it in.
    names = {upload.student: upload.name for upload in sorted(uploads, key=lambda u: u.time or "")}
    return [replace(upload, name=names[upload.student]) for upload in uploads]


def _date(text: str) -> str | None:
    text = re.sub(r"(?<=[A-Za-z]{3})[a-z]+|[.,]", "", text)  # "Sept." and "September" are "Sep"
    for form in ("%b %d %Y", "%d %b %Y"):
        with suppress(ValueError):
            return datetime.strptime(text, form).date().isoformat()
    return None


def _gradescope(items: list[Item]) -> list[Upload]:
    by_name = {item.name: item for item in items}
    metadata = by_name.get(GRADESCOPE_METADATA)
    if metadata is None or metadata.problem:
        return []
    uploads = []
    for folder, (people, time) in _submitters(metadata).items():
        for person in people if folder in by_name else ():
            student = person.get(":sid") or person.get(":email") or person.get(":name") or folder
            name = person.get(":name") or None
            uploads.append(Upload(by_name[folder], student, name, folder, time=time, group=folder))
    return uploads


def _submitters(metadata: Item) -> dict[str, tuple[list[dict[str, str]], str | None]]:
    """For each folder, who handed it in and when."""
    import yaml

    def text(value: object) -> str:
        return "" if value in ("~", "null", None) else str(value)

    # The base loader keeps all values as text: an id of 0123 is not an octal number.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        listed = yaml.load(metadata.entry("")[2](), loader)
        return {
            folder: (
                [{key: text(each[key]) for key in each} for each in about[":submitters"]],
                text(about.get(":created_at")) or None,
            )
            for folder, about in listed.items()
            if isinstance(about.get(":submitters"), list)
        }
    except Exception as error:  # unreadable, not YAML, or of any other shape
        raise InputError(f"{metadata.name} is damaged ({error}). Export it again.") from None
