"""Say what the mistake is, from the answers alone. Nothing here changes a score.

Explanations are tried from the simplest on, and the first that fits speaks.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from grader.assignment.key import Exercise, Mistake, Suite
from grader.judge import patterns
from grader.judge.compare import view
from grader.judge.named import Explanation, fits, shared_by
from grader.judge.relations import Relations, Sizes, may_be_multiple, pair_up
from grader.judge.trial import Attempt, Trial

# A relation on top of a named mistake is sought on this many cases of each.
_STACKED_CASES = 5

Named = tuple[Attempt, Explanation]


def name_mistake(trial: Trial, best: Attempt, suite: Suite, sources: Sequence[str]) -> Named | None:
    """The mistake, and the attempt that shows it."""
    if best.right or best.misbehaved:
        return None
    others = (trial.attempt(way) for way in trial.rivals if trial.targets[way] != best.target)
    for attempt in chain([best], others):
        found = Diagnosis(trial.exercise, attempt, suite.mistakes, sources).named()
        if found and (attempt is best or not {"scalar-only", "array-only"} & set(found.ids)):
            return attempt, found
    return None


class Diagnosis:
    def __init__(
        self,
        exercise: Exercise,
        attempt: Attempt,
        mistakes: list[Mistake],
        sources: Sequence[str] = (),
    ) -> None:
        """`sources` are the student's definitions of the function and its helpers."""
        self.exercise, self.attempt, self.sources = exercise, attempt, sources
        self.mistakes = mistakes if exercise.rules.compared else []
        self.changed_input = patterns.changed_input(exercise, attempt)
        if self.changed_input:  # that is named by itself, so look at the rest without it
            self.attempt = attempt.without_changes(exercise)

    def named(self) -> Explanation | None:
        """A mistake with an id. Some can come on top of any other."""
        if self.attempt.misbehaved:
            return None
        if self.attempt.right:
            return self.changed_input
        parts = [next(filter(None, self._candidates()), None), self.changed_input]
        parts.append(patterns.one_kind_of_input(self.attempt, self._inputs))
        found = [part for part in parts if part and part.ids]
        ids = [each for part in found for each in part.ids]
        return Explanation(ids, " ".join(part.message for part in found)) if found else None

    def remark(self) -> str | None:
        """A relation that is no named mistake, such as "always 2 times the right answer"."""
        if self.attempt.misbehaved:
            return None
        one_kind = patterns.one_kind_of_input(self.attempt, self._inputs)
        return one_kind.message if one_kind else self._against_reference.without_id()

    def _candidates(self) -> Iterator[Explanation | None]:
        yield patterns.nothing_returned(self.exercise, self.attempt)
        yield self._recognise(count=1, free=False)
        yield self._one_size()
        yield self._against_reference.with_id()
        yield self._recognise(count=1, free=True)
        yield self._stacked()
        yield self._recognise(count=2, free=False)
        yield self._recognise(count=2, free=True)

    def _one_size(self) -> Explanation | None:
        """At the size that is written in the code it is right, or shows one named mistake."""
        attempt = self.attempt
        if not (found := patterns.written_size(attempt, self._inputs, self.sources)):
            return None
        size, large = found
        message = f"The size {size} is written into your function. Take sizes from the arguments."
        if all(attempt.passed[index] for index in large):
            return Explanation(["fixed-size"], message)
        raising = sum(bool(answer.raised) for answer in attempt.answers)
        if 2 * raising > len(attempt.cases) and not attempt.answers[large[0]].raised:
            other = self._recognise(count=1, free=False, on_few=True) or Explanation([], "")
            return Explanation(["fixed-size", *other.ids], f"{message} {other.message}".strip())
        return None

    def _recognise(self, count: int, free: bool, on_few: bool = False) -> Explanation | None:
        alike = (m for m in self.mistakes if len(m.ids) == count and bool(m.doubled) == free)
        fitting = (m for m in alike if fits(self.exercise, self.attempt, m, on_few))
        return shared_by(self.exercise, [m.ids for m in fitting if self._has_clues(m)])

    def _has_clues(self, mistake: Mistake) -> bool:
        """A mistake with many causes needs a sign in the code as well."""
        clues = (self.exercise.clues[each] for each in mistake.ids if each in self.exercise.clues)
        return not self.sources or all(re.match(clue, self._code) for clue in clues)

    @cached_property
    def _code(self) -> str:
        return patterns.plain_code(self.sources)

    def _stacked(self) -> Explanation | None:
        """A named mistake whose whole result is also negated, transposed and so on."""
        singles = (m for m in self.mistakes if len(m.ids) == 1 and not m.doubled)
        for mistake in filter(self._has_clues, filter(self._may_lie_under, singles)):
            answers = dict(zip(mistake.cases, (a.value for a in mistake.answers), strict=True))
            few = dict(list(answers.items())[:: -max(1, len(answers) // _STACKED_CASES)])
            found = self._relations(few).with_id() and self._relations(answers).with_id()
            if found and mistake.ids[0] not in found.ids:
                hint = self.exercise.hints[mistake.ids[0]]
                return Explanation(mistake.ids + found.ids, f"{hint} {found.message}")
        return None

    def _may_lie_under(self, mistake: Mistake) -> bool:
        """Only a matrix can be rearranged, so any other answer must be a multiple of it."""
        index, number, _ = mistake.samples[0]
        got, sizes = self.attempt.last_floats[index], self._sizes[index]
        is_matrix = getattr(view(mistake.answers[-1].value), "ndim", 0) > 1
        return is_matrix or may_be_multiple(got, number, sizes, self.exercise.rules)

    @cached_property
    def _against_reference(self) -> Relations:
        cases = self.attempt.cases if self.exercise.rules.compared else []
        return self._relations(
            {i: c.answer.value for i, c in enumerate(cases) if not c.answer.raised}
        )

    def _relations(self, wanted: dict[int, bytes]) -> Relations:
        answered = [index for index in wanted if not self.attempt.answers[index].raised]
        answered *= 2 * len(answered) > len(wanted)
        got = [self.attempt.values[index] for index in answered]
        want = [view(wanted[index]) for index in answered]
        sizes = [self._sizes[index] for index in answered]
        return Relations(pair_up(got, want, sizes), self.exercise.rules)

    @cached_property
    def _inputs(self) -> list[list[Any]]:
        return [case.inputs for case in self.attempt.cases]

    @cached_property
    def _sizes(self) -> list[Sizes]:
        return [Sizes.of(inputs) for inputs in self._inputs]
