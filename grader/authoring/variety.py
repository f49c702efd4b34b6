"""Whether a set of cases has answers varied enough to tell right work from a lucky constant."""

from collections import Counter
from collections.abc import Hashable, Sequence

from msgspec import Struct

from grader.remote.protocol import ARGUMENT, NOTHING, RETURN, STDOUT, Outcome
from grader.values import answer_text, decode_untrusted

_TOO_FEW_TO_TELL = 8
# A yes or no, or one of a few grades, is seldom spread evenly.
_FEW_ANSWERS, _MOST_OF_FEW, _MOST_OF_MANY = 5, 0.9, 2 / 3


class Commonest(Struct):
    """The answer that most cases have."""

    # The position of one such case.
    position: int = 0
    count: int = 0
    total: int = 0
    different: int = 0

    @classmethod
    def among(cls, outcomes: Sequence[Outcome]) -> "Commonest":
        if not outcomes:
            return cls()
        answers = list(map(answer_key, outcomes))
        counts = Counter(answers)
        answer, count = counts.most_common(1)[0]
        return cls(answers.index(answer), count, len(answers), len(counts))

    @property
    def share(self) -> float:
        return self.count / max(1, self.total)

    @property
    def dominates(self) -> bool:
        return self._exceeds_limit(0)

    @property
    def nearly_dominates(self) -> bool:
        """It might, on another seed."""
        return self._exceeds_limit(-0.1)

    def _exceeds_limit(self, margin: float) -> bool:
        limit = _MOST_OF_FEW if self.different <= _FEW_ANSWERS else _MOST_OF_MANY
        return self.total >= _TOO_FEW_TO_TELL and self.share > limit + margin


def describe_answer(outcome: Outcome) -> str:
    """Completes "The function ..."."""
    if outcome.raised:
        return f"raises {outcome.raised.kinds[0]}"
    shown = {
        name: answer_text(decode_untrusted(blob), 60) for name, blob in outcome.observed.items()
    }
    if outcome.value == NOTHING and STDOUT in shown:
        return f"prints {shown[STDOUT]}"
    if outcome.value == NOTHING and outcome.changed:
        return f"leaves `{outcome.changed[0]}` as {shown[ARGUMENT + outcome.changed[0]]}"
    return f"gives {shown.get(RETURN)}"


def answer_key(outcome: Outcome) -> Hashable:
    """Equal for cases that have the same answer."""
    if outcome.raised:
        return outcome.raised.kinds[0]
    # What the reference does to an argument on the way to its answer is no part of that answer.
    ignored = ARGUMENT if outcome.value != NOTHING else ()
    return tuple(each for each in outcome.observed.items() if not each[0].startswith(ignored))
