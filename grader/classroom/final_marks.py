"""How people's decisions change a result: first a group's rule, then a mark by hand.

A mark by hand comes from `grade mark` or from manual.csv. Where both give a score, manual.csv wins.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.assignment.cache import digest
from grader.classroom.ledger import LEDGER, Change, Ledger, Mark, RubricItem, Subject
from grader.classroom.manual import MANUAL, TOTAL, ManualMark, MarkedWork, read_manual
from grader.classroom.rubrics import QUESTIONS, current_rubrics, read_questions, rubric_score
from grader.classroom.store import UNKNOWN_WORK, unknown_work_digest
from grader.judge.mistake_matching import GENERIC_MISTAKES
from grader.result import HandMark, Result, Verdict, tidy


class Decision(Struct):
    """A mark or rule from the ledger, with its rubric items as they stand now."""

    mark: Mark
    ticked: list[RubricItem]
    # The markers who gave different marks without seeing each other's.
    disputed_by: list[str]

    def score(self, max_score: float) -> float | None:
        return rubric_score(self.ticked, max_score) if self.ticked else self.mark.score


class Marks(Struct, kw_only=True):
    """All that people have decided that may bear on one student's work, by exercise."""

    work_digest: str = ""
    own: dict[str, Decision] = {}
    manual: dict[str, ManualMark] = {}
    # Each exercise's rules, by the group's key.
    rules: dict[str, dict[str, Decision]] = {}
    # The rule that was given with this very work in the group. A changed assignment or a new
    # version may give the group another key, and the work must not lose its mark by that.
    earlier_rules: dict[str, Decision] = {}

    def applicable_to(self, result: Result) -> "Marks":
        """No rule covers work that could not be read: its rows say nothing about its code."""
        return replace(self, rules={}, earlier_rules={}) if result.problem else self


def group_key(row: Verdict) -> str | None:
    """Equal for rows that behave alike. None for a row that no rule can cover."""
    if row.answer is not None or row.status in ("passed", "pending", "error"):
        return None
    if row.status == "blank":
        return "blank"
    mistakes = "+".join(sorted(row.mistakes))
    if mistakes and set(row.mistakes).isdisjoint(GENERIC_MISTAKES):
        return f"mistake:{mistakes}"
    # Nearly right work and nonsense may share a mistake such as "no-return", or the same answers
    # to the public cases. The score tells them apart.
    score = tidy(row.score)
    if mistakes:
        return f"mistake:{mistakes}:{score}"
    if row.behaviour:
        return f"behaviour:{row.behaviour}:{score}"
    return "message:" + digest(ascii([row.status, row.message, row.summary, row.got, score]))[:16]


def short_digest(work_digest: str) -> str:
    """A rule lists the work of its whole group, so the ledger keeps only a digest's start."""
    return work_digest[:16]


def answer_digest(row: Verdict) -> str | None:
    if row.answer is None:
        return None
    return short_digest(digest(msgspec.json.encode([row.answer, row.figures])))


class ClassMarks:
    """Every decision about a class, as it stood when this was made."""

    def __init__(self, out: Path, ledger: Ledger, manual: dict[str, dict[str, ManualMark]]) -> None:
        self._ledger, self._manual, self._marked_work = ledger, manual, MarkedWork(out)
        stored = read_questions(out)
        self.questions = {question.name: question for question in stored.questions}
        self.solution = stored.solution
        self.rubrics = current_rubrics(self.questions.values(), ledger)
        self.unknown_students: list[str] = []
        self._changes_by_student: dict[str, list[Change]] = defaultdict(list)
        self._rules: dict[str, dict[str, Decision]] = {}
        self._rules_by_work: dict[str, dict[str, Decision]] = defaultdict(dict)
        rules = []
        for change in ledger.latest():
            if change.subject.kind == "student":
                self._changes_by_student[change.subject.name].append(change)
            elif change.subject.kind == "group":
                rules.append(change)
        for change in sorted(rules, key=lambda each: each.order):
            self._add_rule(change)

    def for_student(self, student: str, work_digest: str, group: Sequence[str] = ()) -> Marks:
        """`group` names all who handed in this work together. A mark for one reaches them all."""
        members = [*(member for member in group if member != student), student]
        changes = [change for id in members for change in self._changes_by_student.get(id, [])]
        latest = {c.subject.exercise: c for c in sorted(changes, key=lambda each: each.order)}
        own = {exercise: self._decision(change) for exercise, change in latest.items()}
        # A rule that was given on a store of version 1 knows the student, but not their work.
        known_as = map(short_digest, [*map(unknown_work_digest, members), work_digest])
        earlier = [self._rules_by_work.get(each, {}) for each in known_as]
        return Marks(
            work_digest=short_digest(work_digest),
            own={exercise: decision for exercise, decision in own.items() if decision},
            manual=self._manual_marks(members, work_digest),
            rules=self._rules,
            earlier_rules={exercise: rule for rules in earlier for exercise, rule in rules.items()},
        )

    def remember_work(self) -> None:
        """Call it after `for_student` for the whole class, so that a later run sees new work."""
        self._marked_work.save()

    def _manual_marks(self, members: list[str], work_digest: str) -> dict[str, ManualMark]:
        """Where members have different rows for one exercise, the last member's holds."""
        marks: dict[str, ManualMark] = {}
        for member in members:
            for exercise, mark in self._manual.get(member, {}).items():
                if mark.score is None and exercise in marks:
                    comments = marks[exercise].comments + mark.comments
                    marks[exercise] = replace(marks[exercise], comments=comments)
                elif mark.score is not None and not work_digest.startswith(UNKNOWN_WORK):
                    changed = self._marked_work.has_changed(member, exercise, mark, work_digest)
                    marks[exercise] = replace(mark, outdated=changed)
                else:
                    marks[exercise] = mark
        return marks

    def _add_rule(self, change: Change) -> None:
        if not (decision := self._decision(change)):
            return
        exercise = change.subject.exercise
        rule = replace(decision, mark=replace(decision.mark, work_digests=[]))
        self._rules.setdefault(exercise, {})[change.subject.name] = rule
        for work_digest in decision.mark.work_digests:
            self._rules_by_work[work_digest][exercise] = rule

    def _decision(self, change: Change) -> Decision | None:
        if not isinstance(change.value, Mark):
            return None
        rubric = self.rubrics[change.subject.exercise]
        items = [rubric[item.id] for item in change.value.rubric]
        ticked = [item for item in items if not item.removed]
        return Decision(change.value, ticked, disputed_by(self._ledger, change.subject))


def disputed_by(ledger: Ledger, subject: Subject) -> list[str]:
    """The markers whose standing changes to a subject disagree. Usually there are none."""
    standing = ledger.standing(subject)
    if all(change.value == standing[0].value for change in standing[1:]):
        return []
    return [change.marker for change in standing]


def read_marks(out: Path, points: Collection[str], students: Collection[str]) -> ClassMarks:
    """The decisions in an output folder. `points` holds the exercises' names."""
    manual = read_manual(out / MANUAL, points, students)
    marks = ClassMarks(out, Ledger(out), manual)
    marks.unknown_students = sorted(manual.keys() - set(students))
    return marks


def source_files(out: Path) -> list[Path]:
    """The files that final marks depend on, besides the results."""
    files = [out / MANUAL, out / QUESTIONS, *(out / LEDGER).glob("*.json")]
    return [path for path in files if path.exists()]


def apply_marks(result: Result, marks: Marks) -> Result:
    marks = marks.applicable_to(result)
    rows = [marked_row(row, marks) for row in result.exercises]
    final = replace(result, exercises=rows, by_hand=_total_by_hand(result, marks))
    if final.by_hand and final.by_hand.score is not None:
        final.score, final.automatic_score = final.by_hand.score, result.score
        # A total by hand also settles a fault of ours.
        final.exercises = [replace(r, status="blocked") if r.status == "error" else r for r in rows]
    elif any(row.is_scored_by_hand for row in rows):
        final.score, final.automatic_score = tidy(sum(row.score for row in rows)), result.score
    final.comment = _all_comments(final)
    final.flags = result.flags + _flags(result, final, marks)
    return final


def rule_for(row: Verdict, marks: Marks) -> Decision | None:
    key, own = group_key(row), marks.own.get(row.name)
    if key is None or (own and own.mark.excepted):
        return None
    return marks.rules.get(row.name, {}).get(key) or marks.earlier_rules.get(row.name)


def marked_row(row: Verdict, marks: Marks) -> Verdict:
    """A later decision's score replaces an earlier one's, and so does what was said with it."""
    by_hand = None
    for later in _decisions_in_order(row, marks):
        if later.score is not None:
            by_hand = later
        elif later.comment and by_hand:
            comment = "\n".join(filter(None, [by_hand.comment, later.comment]))
            by_hand = replace(by_hand, comment=comment)
        elif later.comment:
            by_hand = later
    if by_hand is None:
        return row
    if by_hand.score is None:
        return replace(row, by_hand=by_hand)
    status, score = row.status, tidy(by_hand.score)
    if status in ("pending", "error"):
        status = "passed" if score >= row.max_score else "failed"
    else:
        by_hand.automatic_score = row.score
    return replace(row, status=status, score=score, by_hand=replace(by_hand, score=score))


def _decisions_in_order(row: Verdict, marks: Marks) -> list[HandMark]:
    decisions = []
    if rule := rule_for(row, marks):
        decisions.append(replace(_as_hand_mark(rule, row), by_rule=True))
    if own := marks.own.get(row.name):
        outdated = _has_changed(own.mark, row, marks.work_digest)
        decisions.append(replace(_as_hand_mark(own, row), outdated=outdated))
    if manual := marks.manual.get(row.name):
        decisions.append(_from_manual(manual))
    return decisions


def _as_hand_mark(decision: Decision, row: Verdict) -> HandMark:
    rubric = [(item.text, tidy(item.points)) for item in decision.ticked]
    score = decision.score(row.max_score)
    disputed = bool(decision.disputed_by)
    return HandMark(score=score, comment=decision.mark.comment, rubric=rubric, disputed=disputed)


def _from_manual(mark: ManualMark) -> HandMark:
    score = None if mark.score is None else tidy(mark.score)
    return HandMark(score=score, comment="\n".join(mark.comments), outdated=mark.outdated)


def _has_changed(mark: Mark, row: Verdict, work_digest: str) -> bool:
    """A mark on a written answer is not outdated by a change elsewhere in the work."""
    digests = [work_digest, *mark.work_digests]
    if work_digest in mark.work_digests or any(d.startswith(UNKNOWN_WORK) for d in digests):
        return False
    return mark.answer_digest is None or mark.answer_digest != answer_digest(row)


def _total_by_hand(result: Result, marks: Marks) -> HandMark | None:
    if TOTAL not in marks.manual:
        return None
    total = _from_manual(marks.manual[TOTAL])
    if total.score is not None and result.is_complete:
        total.automatic_score = result.score
    return total


def _all_comments(final: Result) -> str | None:
    rows = [(row.name, row.by_hand.comment) for row in final.exercises if row.by_hand]
    comments = [f"{name}: {comment}" for name, comment in rows if comment]
    if final.by_hand and final.by_hand.comment:
        comments.append(final.by_hand.comment)
    return "\n".join(comments) or None


def _flags(automatic: Result, final: Result, marks: Marks) -> list[str]:
    """What the instructor should know about these marks."""
    flags = []
    marked = [(row.name, row.by_hand, row.max_score) for row in final.exercises]
    for name, by_hand, most in [*marked, ("the total", final.by_hand, final.max_score)]:
        if by_hand is None or by_hand.score is None:
            continue
        if by_hand.outdated:
            flags.append(f"The work has changed since {name} was marked by hand.")
        if by_hand.score > most:
            flags.append(f"Extra credit: {name} is marked {by_hand.score} of {tidy(most)}.")
    for row in automatic.exercises:
        for decision in (rule_for(row, marks), marks.own.get(row.name)):
            if decision and decision.disputed_by:
                markers = " and ".join(decision.disputed_by)
                flags.append(f"{markers} marked {row.name} differently. Settle it in `grade mark`.")
    return flags
