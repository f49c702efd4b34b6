"""Judges identical work once, where that cannot change a verdict.

Work is identical if it has the same files, or if it is one script with the same syntax tree beside
the same data. A result is then moved to each student's own file name and lines.
"""

import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.cache import digest
from grader.assignment.key import Assignment
from grader.classroom.same_code import (
    CannotMove,
    mentions,
    moved_row,
    node_lines,
    syntax_tree,
    wording,
)
from grader.classroom.worker import Task
from grader.kinds import kind_named
from grader.result import Result
from grader.submission.program import Place, Work
from grader.submission.source import is_code

# With these, code can see its own text or file name, and tests can see a student's.
_SEES_SOURCE = (
    r"__file__|__loader__|__spec__|__code__|_frame|getframe|inspect|getsource|linecache|traceback"
    r"|argv|listdir|scandir|iterdir|glob\b|\bwalk\("
)
_READS_FILES = r"\bopen\(|read_text|read_bytes"
# The reader takes these comments for code: notebook exports comment out magics and whole cells.
_MEANINGFUL_COMMENT = r"IPython|ipython|# ?[%!]|coding[:=]"
# Parsing happens in the parent, which no student's file may slow down or crash.
_MAX_PARSED_BYTES = 20_000
_MOST_REMEMBERED = 2_000


class _Judged(Struct):
    result: Result
    # The only code file's name, where it may differ, and its text, where that may.
    file: str | None
    script: str | None


class JudgeOnce:
    """Stands between the tasks and the workers, and calls `finish` once for every task."""

    def __init__(
        self, assignment: Assignment, tasks: Iterator[Task], finish: Callable[[Task, Result], None]
    ) -> None:
        self._tasks, self._finish = tasks, finish
        # A kind of exercise keeps its own code, such as an author's tests, in `details`.
        details = (each.details.decode(errors="replace") for each in assignment.key.exercises)
        text = "\n".join([*assignment.sources.values(), *details, *assignment.points])
        self._tests_see_source = re.search(f"{_SEES_SOURCE}|{_READS_FILES}", text)
        self._assignment_text = text.lower()
        kinds = (kind_named(each.kind) for each in assignment.key.exercises)
        self._comments_count = any(kind.reads_comments for kind in kinds)
        # By fingerprint: the results so far, and the tasks that wait for one.
        self._judged: dict[str, _Judged] = {}
        self._waiting: dict[str, list[Task]] = {}
        # By student: the fingerprints of the tasks that the workers hold.
        self._fingerprints: dict[str, str] = {}
        self._alone: deque[Task] = deque()

    def next_task(self) -> Task | None:
        while not self._alone and (task := next(self._tasks, None)):
            fingerprint = self._fingerprint(task)
            if fingerprint in self._judged:
                self._share(self._judged[fingerprint], task)
            elif fingerprint in self._waiting:
                self._waiting[fingerprint].append(task)
            else:
                self._waiting[fingerprint] = []
                self._fingerprints[task.work.student] = fingerprint
                return task
        return self._alone.popleft() if self._alone else None

    def done(self, task: Task, result: Result) -> None:
        self._finish(task, result)
        if (fingerprint := self._fingerprints.pop(task.work.student, None)) is None:
            return
        waiting = self._waiting.pop(fingerprint)
        if result.has_error or result.problem:  # A fault of the machine is never shared.
            self._alone.extend(waiting)
            return
        judged = self._judged[fingerprint] = _Judged(result, *self._what_may_differ(task.work))
        if len(self._judged) > _MOST_REMEMBERED:
            del self._judged[next(iter(self._judged))]
        for other in waiting:
            self._share(judged, other)

    def _share(self, judged: _Judged, task: Task) -> None:
        try:
            result = _moved(judged, task.work.student, *self._what_may_differ(task.work))
        except CannotMove:
            self._alone.append(task)
        else:
            self._finish(task, result)

    def _fingerprint(self, task: Task) -> str:
        work = task.work
        file, script = self._what_may_differ(work)
        parts: list[bytes | str] = [ascii([task.problem, work.refused])]
        for name, content in work.files.items():
            if name != file:
                parts += [ascii(name), content]
            else:
                parts += [PurePosixPath(name).suffix, (script and syntax_tree(script)) or content]
        return digest(*parts)

    def _what_may_differ(self, work: Work) -> tuple[str | None, str | None]:
        """The file whose name, and the script whose layout and comments, decide nothing."""
        code = [name for name in work.files if is_code(name)]
        if len(code) != 1 or self._tests_see_source:
            return None, None
        (file,) = code
        text = work.files[file].decode(errors="replace")
        if re.search(_SEES_SOURCE, text) or self._name_matters(file, text, len(work.files)):
            return None, None
        is_plain = file.endswith(".py") and len(text) <= _MAX_PARSED_BYTES and "\ufffd" not in text
        is_plain = is_plain and not self._comments_count
        return file, text if is_plain and not re.search(_MEANINGFUL_COMMENT, text) else None

    def _name_matters(self, file: str, text: str, file_count: int) -> bool:
        """It may be the name of a program that is asked for, or of a module that is imported."""
        stem = PurePosixPath(file).stem.lower()
        if stem in sys.stdlib_module_names or stem == "main" or ("/" in file and file_count > 1):
            return True
        return mentions(self._assignment_text, stem) or mentions(text.lower(), stem)


def _moved(judged: _Judged, student: str, file: str | None, script: str | None) -> Result:
    result = replace(judged.result, student=student)
    if judged.file is None or file is None:
        return result
    rows, remarks = result.exercises, " ".join(result.notes + result.flags)
    if file != judged.file and mentions(wording(rows) + remarks, PurePosixPath(judged.file).stem):
        raise CannotMove
    rows = [replace(row, file=file) if row.file == judged.file else row for row in rows]
    if judged.script is not None and script is not None and script != judged.script:
        if re.search(r"(?i)lines? \d", remarks) or any(row.answer is not None for row in rows):
            raise CannotMove
        has_lines = any(row.line for row in rows)
        old, new = (_places(file, text) if has_lines else [] for text in (judged.script, script))
        rows = [moved_row(row, old, new) for row in rows]
    files = [file if name == judged.file else name for name in result.files]
    return replace(result, exercises=rows, files=files)


def _places(file: str, script: str) -> list[Place]:
    lines = re.split(r"\r\n?|\n", script)
    return [Place(file, line, None, lines[line - 1].strip()) for line in node_lines(script)]
