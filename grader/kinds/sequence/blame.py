"""One wrong method costs once, though the sequences for the other methods call it too.

A few methods are taken to be the wrong ones: every failing sequence must use one of them. Another
method keeps its marks if it passes without them, or with the reference's in their place.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice

from msgspec import structs

from grader.assignment.key import Case, Exercise, Suite
from grader.diagnosis.failing_input import find_stopping_case
from grader.judge.author_checks import Blocked
from grader.judge.cases import examine_public
from grader.judge.evidence import Evidence, Selection
from grader.judge.examination import Examination
from grader.kinds.sequence import Sequence
from grader.kinds.sequence.lines import methods_in
from grader.remote.sequences import has_one_value, parse, without_number
from grader.values import decode, decode_untrusted, encode

_MOST_WRONG, _MOST_TRIED = 4, 6


def apart_from_wrong_methods(
    kind: Sequence, examination: Examination, failed: Exercise
) -> Evidence | None:
    """Evidence that a method is right although it failed. Raises Blocked if there is no telling."""
    key = examination.assignment.key
    rows = [e for e in key.exercises if e.owner == failed.owner and e.method and e.has_drawn_lines]
    if not failed.method or len(rows) < 2 or failed.name not in examination.evidence:
        return None
    wrong, excused = examination.once(
        ("wrong methods", failed.owner), lambda: _Blame(kind, examination, rows).decide()
    )
    if failed.method in wrong or examination.evidence[failed.name].broken_property:
        return None
    if failed.method not in excused:
        del examination.evidence[failed.name]
        raise Blocked(" and ".join(f"{failed.owner}.{name}" for name in sorted(wrong)))
    return excused[failed.method]


class _Blame:
    def __init__(self, kind: Sequence, examination: Examination, rows: list[Exercise]) -> None:
        self.examination, self.owner = examination, rows[0].owner
        self.called = {row.method: set(decode(row.details)) for row in rows}
        # The methods that are blank or may not be run, and the evidence on those that fail.
        self.unusable: set[str] = set()
        self.failed: dict[str, Evidence] = {}
        # The methods that each sequence uses, and whether it passed.
        self.uses: list[tuple[set[str], bool]] = []
        for row in rows:
            selection = kind.select(examination, row)
            if not isinstance(selection, Selection):
                self.unusable.add(row.method)
                continue
            known = examination.evidence.get(row.name)
            self._note(known or examine_public(examination, row, selection))

    def _note(self, evidence: Evidence) -> None:
        results = evidence.results
        marked = list(zip(results.cases, results.passed, strict=True))
        if results.stopped and (case := find_stopping_case(evidence.runner, results)):
            marked = [(case, False)]
        self.uses += [(self._methods_of(case), passed) for case, passed in marked]
        if not results.right:
            self.failed[evidence.exercise.method] = evidence

    def _methods_of(self, case: Case) -> set[str]:
        named = methods_in(case.inputs[0], self.owner.rpartition(".")[2])
        return named.union(*(self.called.get(name, ()) for name in named))

    def decide(self) -> tuple[set[str], dict[str, Evidence]]:
        """The wrong methods, and the evidence for the others. The kindest reading is taken."""
        best: tuple[set[str], dict[str, Evidence]] = ({*self.unusable, *self.failed}, {})
        for number, wrong in enumerate(islice(self._explanations(), _MOST_TRIED)):
            others = [name for name in self.failed if name not in wrong]
            excused = {name: found for name in others if (found := self._excuse(name, wrong))}
            if not number or len(excused) > len(best[1]):
                best = wrong, excused
            if len(excused) == len(others):
                break
        return best

    def _explanations(self) -> Iterator[set[str]]:
        """The smallest first; of one size, those whose sequences fail most often."""
        failing = [used for used, passed in self.uses if not passed]

        def passing_share(wrong: set[str]) -> float:
            marks = [passed for used, passed in self.uses if used & wrong]
            return sum(marks) / max(1, len(marks))

        for count in range(_MOST_WRONG + 1):
            chosen = (self.unusable.union(each) for each in combinations(self.failed, count))
            covering = (wrong for wrong in chosen if all(used & wrong for used in failing))
            yield from sorted(covering, key=passing_share)

    def _excuse(self, method: str, wrong: set[str]) -> Evidence | None:
        failed = self.failed[method]
        exercise, selection = failed.exercise, failed.selection
        cases = [case for case in exercise.cases if not self._methods_of(case) & wrong]
        if self._are_telling(exercise, cases):
            hidden = [case for case in exercise.hidden if not self._methods_of(case) & wrong]
            exercise = structs.replace(exercise, suites={"": Suite.of(cases, [])}, hidden=hidden)
        else:
            rows = [f"{self.owner}.{name}" for name in sorted(wrong)]
            exercise = structs.replace(exercise, builds_on=[*exercise.builds_on, *rows])
            calls = selection.function.calls | dict.fromkeys(rows, selection.function.name)
            function = structs.replace(selection.function, calls=calls)
            selection = structs.replace(selection, function=function)
        with suppress(Blocked):
            if (evidence := examine_public(self.examination, exercise, selection)).passes_public:
                return evidence
        return None

    def _are_telling(self, exercise: Exercise, cases: list[Case]) -> bool:
        """Without `push`, all that is left of `pop` is that it raises, which shows too little."""
        left, whole = self._answers(exercise, cases), self._answers(exercise, exercise.cases)
        shown = [exercise.method] if len(whole[exercise.method]) > 1 else list(left)
        return any(len(left[name]) >= max(2, min(3, len(whole[name]))) for name in shown)

    def _answers(self, exercise: Exercise, cases: list[Case]) -> dict[str, set[bytes]]:
        """The different values that each method gives."""
        answers, rules = defaultdict[str, set[bytes]](set), exercise.sequence
        assert rules
        for case in cases:
            lines, given = parse(case.inputs[0], rules.silent), decode_untrusted(case.outcome.value)
            if has_one_value(lines, rules):
                given = {line.label: given for line in lines if line.is_compared}
            for label, value in given.items():
                for name in methods_in(without_number(label), rules.owner) - {"__init__"}:
                    answers[name].add(encode(value))
        return answers
