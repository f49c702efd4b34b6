"""Whole-program checks, such as training, on the student's own functions, right or wrong."""

from contextlib import suppress
from typing import Any

from msgspec import structs

from grader.assignment.conduct import Run
from grader.assignment.key import Check, Rules
from grader.errors import GradeError
from grader.judge.authored import Interrupted
from grader.judge.compare import agree, conform, view
from grader.judge.feedback import point_at
from grader.judge.marking import Marker
from grader.picture import Picture
from grader.remote.protocol import Raised, Target
from grader.result import Verdict
from grader.sandbox.child import Stopped
from grader.sandbox.limits import Budget

# Noise of 1e-10 in a gradient already leads an optimiser elsewhere.
_ROUNDING = Rules(points=0, rtol=1e-13, atol=1e-13)
# A wrong gradient can keep an optimiser busy for hours. The limit is a count, so that it repeats.
CALLS_FACTOR = 10
MIN_CALLS = 5000
_UNEXPLAINED = (
    " Each function passes alone, so look for lost digits (float32, rounding), or for something"
    " that is kept between calls."
)


class Checker:
    """Runs one check for one student."""

    def __init__(self, marker: Marker, check: Check, wants_picture: bool) -> None:
        self.marker, self.check, self.session = marker, check, marker.session
        self.verdict = Verdict(check.name, "failed", 0, check.points)
        self.picture: Picture | None = None
        self._wants_picture = wants_picture and not check.hidden
        written = marker.program.functions
        called = [each for name in check.uses if name in written for each in written[name].calls]
        self._standings = {name: marker.standings[name] for name in [*check.uses, *called]}
        # A called function that hangs has had its time. One that is blank may yet go uncalled.
        self._needed = [name for name in self._standings if name in check.uses or name in written]
        self._wrong = [n for n, each in self._standings.items() if each.verdict.status != "passed"]
        self._targets: dict[str, Target] = {
            n: s.target for n, s in self._standings.items() if s.target
        }
        self._budget = Budget(check.seconds)
        self._calls_left = self._most_calls = max(MIN_CALLS, CALLS_FACTOR * len(check.calls))
        self._raised: Raised | None = None
        self._suspect: str | None = None  # the wrong function that was called last

    def run(self) -> Verdict:
        verdict, check = self.verdict, self.check
        key = self.session.assignment.key
        self.session.memory = max(key.exercise(name).rules.memory for name in check.uses)
        if absent := [name for name in self._needed if name not in self._targets]:
            self._block(absent)
            return verdict
        if check.hidden:
            self.session.retire()
        try:
            if not self._wrong and self._replays():
                verdict.status, verdict.summary = "passed", check.summary
                self.picture = check.picture
            else:
                self._run_live()
        except GradeError as error:
            verdict.status, verdict.message = "error", str(error)
        except Stopped as stop:
            verdict.message = f"Your code {stop}"
        if verdict.status == "passed":
            verdict.score = check.points
        elif verdict.status == "failed":
            verdict.follows = self._wrong
            if not self._wrong and not check.hidden:
                verdict.message += _UNEXPLAINED
                self.marker.flags.append(f"fails {check.name}, though every function in it passes")
        if check.hidden:
            self.session.retire()
            message = "Your code fails this hidden check." * (verdict.status == "failed")
            message = verdict.message if verdict.status == "blocked" else message
            return Verdict(check.name, verdict.status, verdict.score, check.points, message=message)
        return verdict

    def _block(self, names: list[str]) -> None:
        ours = any(self._standings[name].verdict.status == "error" for name in names)
        self.verdict.status = "error" if ours else "blocked"
        self.verdict.message = f"Needs {names[0]}{' and more' * (len(names) > 1)} first."

    def _replays(self) -> bool:
        """Code that gives the reference's answers to all of the recorded calls would take the
        same path to the same end. Then the check, and all that it imports, can be skipped."""
        answers = self.session.run(self._targets, self.check.calls, self._budget)
        self._budget = Budget(self.check.seconds)
        pairs = list(zip(answers, self.check.answers, strict=True))
        if any(got.raised or want.raised for got, want in pairs):
            return False
        return all(
            agree([got.value for got, _ in pairs], [want.value for _, want in pairs], _ROUNDING)
        )

    def _run_live(self) -> None:
        verdict, authored = self.verdict, self.marker.authored
        run = Run(self.check.expectations)
        try:
            complaint = authored.complaint(
                authored.draft.checks[self.check.name].function, self._call, {"run": run}
            )
        except Interrupted as interruption:
            complaint = str(interruption)
        verdict.summary, verdict.message = run.summary, complaint or ""
        if complaint is None:
            verdict.status = "passed"
        elif self._wrong and not run.summary and self._calls_left >= 0:
            self._block([self._suspect or self._wrong[0]])
        elif self._raised and self._raised.line:
            point_at(verdict, self.marker.program.place(self._raised.module, self._raised.line))
        if self._wants_picture and run.drawing and self.check.picture:
            self._calls_left = MIN_CALLS
            with suppress(Exception, Interrupted, Stopped):  # a picture never changes a mark
                self.picture = structs.replace(
                    run.picture(), reference_curves=self.check.picture.curves
                )

    def _call(self, name: str, arguments: list[bytes]) -> Any:
        self._calls_left -= 1
        if self._calls_left < 0:
            raise Interrupted(
                f"This did not settle within {self._most_calls} calls of your functions; "
                f"the reference takes {len(self.check.calls)}."
            )
        answer = self.session.call(self._targets[name], arguments, self._budget)
        self._raised = answer.raised
        self._suspect = name if name in self._wrong else self._suspect
        if answer.raised:
            raise answer.raised.rebuild()
        exercise = self.session.assignment.key.exercise(name)
        return conform(view(answer.value), exercise.typical_answer)
