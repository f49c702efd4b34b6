"""What every report says about a result, and in which order."""

from grader.report.text import cut
from grader.result import Result, Status, Verdict, tidy

# Most urgent first. Within a status the assignment's order holds, as later work builds on earlier.
_NEXT_STEP: dict[Status, str] = {
    "failed": "Next: mend {}",
    "blank": "Next: write {}",
    "error": "Next: tell your instructor that the grader failed on {}",
    "blocked": "Next: unblock {}",
}
INCOMPLETE = "The grader itself failed on part of this work, so the total is not a mark."
# These rows have nothing to show but a reason, which goes beside them.
NOT_RUN = ("blank", "blocked")
ALL_PASSED = "Everything passes."


class Finding:
    """The rows that did not pass for one reason, which is said once."""

    def __init__(self, first: Verdict) -> None:
        self.status, self.message, self.verdicts = first.status, first.message, [first]

    @property
    def names(self) -> str:
        return ", ".join(verdict.name for verdict in self.verdicts)

    @property
    def next_step(self) -> str:
        names = self.verdicts[0].name if self.status == "blank" else self.names
        return _NEXT_STEP[self.status].format(names)

    @property
    def examples(self) -> list[Verdict]:
        """The verdicts with evidence of their own: the same exception again shows nothing new."""
        distinct: dict[object, Verdict] = {}
        for verdict in self.verdicts:
            raised = "Error: " in (verdict.got or "")
            if verdict.line or verdict.call or verdict.expected or verdict.got:
                evidence = verdict.got if raised else (place(verdict), verdict.call, verdict.got)
                distinct.setdefault(evidence, verdict)
        return list(distinct.values())


def findings(result: Result) -> list[Finding]:
    """All that did not pass. The first is the one thing to do next."""
    found: dict[tuple[Status, str], Finding] = {}
    for status in _NEXT_STEP:
        for verdict in result.exercises:
            if verdict.status != status:
                continue
            if (reason := (status, verdict.message)) in found:
                found[reason].verdicts.append(verdict)
            else:
                found[reason] = Finding(verdict)
    return list(found.values())


def advice(result: Result) -> list[tuple[str, str]]:
    """Each piece of advice once, after the names of the rows that it is for."""
    names: dict[str, list[str]] = {}
    for verdict in result.exercises:
        if verdict.advice:
            names.setdefault(verdict.advice, []).append(verdict.name)
    return [(", ".join(rows), text) for text, rows in names.items()]


def place(verdict: Verdict, with_file: bool = True) -> str:
    """Such as "work.ipynb, cell 3, line 2"; empty where no line is known."""
    if verdict.line is None:
        return ""
    cell = verdict.cell is not None and f"cell {verdict.cell}"
    parts = [with_file and verdict.file, cell, f"line {verdict.line}"]
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def points(verdict: Verdict) -> str:
    """A row's score. Our own fault is never shown as a zero."""
    return "?" if verdict.status == "error" and not verdict.score else str(tidy(verdict.score))


def is_mark(result: Result) -> bool:
    """Whether the total says what the work is worth. An instructor may mark what we could not."""
    return result.automatic_score is not None or not (result.has_error or result.problem)


def concerns(result: Result) -> list[str]:
    """Why the instructor should look at this student."""
    errors = [verdict for verdict in result.exercises if verdict.status == "error"]
    return [
        *([f"Not graded: {result.problem}"] if result.problem else []),
        *(f"The grader failed on {verdict.name}: {verdict.message}" for verdict in errors),
        *result.flags,
    ]


def small_print(result: Result) -> list[str]:
    return result.notes + ([f"Data: {result.data}."] if result.data and not result.problem else [])


def caveats(result: Result) -> list[str]:
    """What a reader must know about how the work was graded."""
    said = []
    if result.kit:
        said.append("Graded with the student kit: public checks only, so your mark may differ.")
    if not result.confined and not result.problem:
        said.append("The code ran unconfined, without a sandbox.")
    return said


def details(verdict: Verdict) -> str:
    """One row in full, for formats that give each row a text of its own."""
    parts = [
        verdict.summary,
        verdict.message,
        ": ".join(filter(None, [place(verdict), (verdict.code or "").strip()])),
        verdict.call,
        verdict.expected and f"expected: {verdict.expected}",
        verdict.got and f"got: {verdict.got}",
        verdict.advice and f"advice: {verdict.advice}",
    ]
    return "\n".join(cut(part, 4000) for part in parts if part)
