"""Which row of a roster is which student's. Where two could be, neither is."""

import re
import unicodedata
from collections import Counter, defaultdict

from grader.classroom.gradebooks import Gradebook
from grader.classroom.sheet import plain_id
from grader.result import Result

Index = dict[str, set[int]]


def match(
    results: list[Result], book: Gradebook, lms: str
) -> tuple[dict[int, Result], dict[str, str]]:
    """Results under their roster lines, and for each student left over, the reason."""
    roster = _Roster(book, lms)
    claims = [(result, roster.team(result) or roster.lines(result)) for result in results]
    claimed = Counter(line for _, lines in claims for line in lines)
    matched: dict[int, Result] = {}
    unmatched: dict[str, str] = {}
    for result, lines in claims:
        where = " and ".join(map(str, sorted(lines)))
        if not lines:
            unmatched[result.student] = "not in the roster"
        elif len(lines) > 1 and not roster.team(result):
            unmatched[result.student] = f"fits lines {where} of the roster"
        elif any(claimed[line] > 1 for line in lines):
            unmatched[result.student] = f"other work also fits line {where} of the roster"
        else:
            matched.update(dict.fromkeys(lines, result))
    return matched, unmatched


def participant(identifier: str) -> str:
    """The number in Moodle's "Participant 2001", whatever the language of the word."""
    return re.sub(r"^\D+", "", identifier)


class _Roster:
    def __init__(self, book: Gradebook, lms: str) -> None:
        self._lms = lms
        self._own_ids: Index = defaultdict(set)
        self._ids: Index = defaultdict(set)
        self._names: Index = defaultdict(set)
        self._teams: Index = defaultdict(set)
        for line, row in book.sheet.rows.items():
            ids = [plain_id(row[at]) for at in book.ids]
            if lms == "moodle":
                ids[0] = participant(ids[0])
            self._own_ids[ids[0]].add(line)
            for key in {*ids, *(each.partition("@")[0] for each in ids)} - {""}:
                self._ids[key].add(line)
            for key in _name_keys(" ".join(row[at] for at in book.names)):
                self._names[key].add(line)
            if book.group is not None and row[book.group]:
                self._teams[row[book.group].replace("_", " ")].add(line)

    def team(self, result: Result) -> set[int]:
        """A Moodle group's members. Its number must not be taken for a participant's."""
        return self._teams.get(result.name or "", set())

    def lines(self, result: Result) -> set[int]:
        student = plain_id(result.student)
        keys = _name_keys(result.name or student)
        by_name = {line for key in keys for line in self._names.get(key, ())}
        by_id = self._ids.get(student, set())
        if result.name is None:  # A file or folder may be called after either.
            return by_id or by_name
        if self._lms == "brightspace" and not by_id:
            # Its downloads have no id that its gradebook knows, but some lead with the username.
            username, _, name = result.name.partition(" ")
            if by_name or not (by_id := self._ids.get(plain_id(username), set())):
                return by_name
            return by_id & {line for key in _name_keys(name) for line in self._names.get(key, ())}
        if not by_id:
            return set()  # A namesake with another id is another person.
        return by_id & by_name or by_name | self._own_ids.get(student, by_id)


def _name_keys(name: str) -> set[str]:
    """A name's words in any order, and run together as Canvas writes them."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())
    return {" ".join(sorted(words)), "".join(words)} - {""}
