"""Make small edits of the reference, and find those that the checks let through."""

import ast
import difflib
from collections.abc import Iterator, Sequence
from itertools import tee

from msgspec import Struct, structs

from grader.assignment.key import Assignment, Case, Exercise, Key
from grader.assignment.reference import Reference
from grader.authoring.inference import imports_for
from grader.authoring.widening import wider_cases
from grader.judge.authored import Authored
from grader.judge.compare import agree
from grader.judge.edits import Edit, edits
from grader.judge.marking import Marker
from grader.judge.search import find_stopping_case, passing_edits
from grader.judge.session import Session
from grader.judge.source_text import literal
from grader.judge.trial import Trial, ways_to_call
from grader.sandbox.launcher import Launcher
from grader.submission.program import Program, Statement

STREAMS = 100


class Survivor(Struct):
    line: int
    diff: list[str]
    # The lines to add to checks.py, where an input tells it from the reference.
    example: str | None = None


class Mutants:
    """`program` is the reference as the reader prepares it; `others` are keys from other seeds."""

    def __init__(
        self,
        assignment: Assignment,
        others: list[Key],
        reference: Reference,
        program: Program,
        launcher: Launcher,
    ) -> None:
        self.assignment, self.others, self.reference = assignment, others, reference
        self.program, self.launcher = program, launcher
        self.authored = Authored(assignment)
        self.count = 0
        self._wider: dict[str, Iterator[list[Case]]] = {}
        self._witnesses: dict[str, list[Case]] = {name: [] for name in reference.exercises}

    def survivors(self) -> list[Survivor]:
        users: dict[int, list[Exercise]] = {}
        for exercise in self.assignment.key.exercises:
            for index in self.program.functions[exercise.name].definitions:
                users.setdefault(index, []).append(exercise)
        found = []
        with Session.of(self.launcher, self.assignment, self.program) as self._right:
            for index, exercises in users.items():
                statement = self.program.statements[index]
                name = getattr(ast.parse(statement.source).body[0], "name", None)
                is_provided = name in self.reference.draft.provided
                candidates = [] if is_provided else edits(statement.source, far_fetched=False)
                self.count += len(candidates)
                for exercise in exercises:
                    trial = self._trial(self._right, exercise)
                    attempt, hangs = trial.attempt(0), len(candidates)
                    candidates = list(passing_edits(trial, attempt, statement, candidates, hangs))
                found += [self._examine(index, edit, exercises) for edit in candidates]
        return sorted(filter(None, found), key=lambda survivor: survivor.line)

    def _trial(self, session: Session, exercise: Exercise) -> Trial:
        targets = ways_to_call(exercise, self.program.functions[exercise.name], False)[:1]
        cases = exercise.suites[""].cases
        return Trial(session, exercise, cases, targets, self.authored.comparison(exercise))

    def _examine(self, index: int, edit: Edit, exercises: list[Exercise]) -> Survivor | None:
        """In a new interpreter, where nothing is left of the right version or its caches."""
        statement, statements = self.program.statements[index], self.program.statements.copy()
        statements[index] = structs.replace(statement, source=edit.source)
        mutant = structs.replace(self.program, statements=statements)
        with Session.of(self.launcher, self.assignment, mutant) as session:
            trials = [self._trial(session, exercise) for exercise in exercises]
            if not all(self._passes(t, [*t.cases, *t.exercise.hidden]) for t in trials):
                return None
            examples = (
                self._example(t.exercise, case) for t in trials for case in self._telling(t)
            )
            line = statement.line + edit.line - 1
            return Survivor(line, _diff(statement, edit), next(examples, None))

    def _passes(self, trial: Trial, cases: Sequence[Case]) -> bool:
        attempt = trial.run(trial.targets[0], cases)
        marker = Marker(trial.session, self.program, self.authored, explain=False)
        return attempt.right and not marker.broken_property(trial, attempt)

    def _telling(self, trial: Trial) -> Iterator[Case]:
        """Inputs that the mutant would fail and the reference pass, if they were examples."""
        exercise = trial.exercise
        for cases in filter(None, self._batches(exercise)):
            attempt = trial.run(trial.targets[0], cases)
            if attempt.stopped:
                suspects = list(filter(None, [find_stopping_case(trial, attempt)]))
            else:
                got, want = [a.value for a in attempt.answers], [c.answer.value for c in cases]
                same = zip(cases, attempt.passed, agree(got, want, exercise.rules), strict=True)
                doubt = exercise.has_properties
                suspects = [case for case, ok, equal in same if not ok or (doubt and not equal)]
            for case in suspects if suspects and not self._passes(trial, suspects) else []:
                if not self._passes(trial, [case]) and self._is_fair(exercise, case):
                    self._witnesses[exercise.name].append(case)
                    yield case

    def _is_fair(self, exercise: Exercise, case: Case) -> bool:
        """The reference passes it; and where right code may draw other numbers, not by luck."""
        trial = self._trial(self._right, exercise)
        draws = exercise.seeded and not exercise.rules.compared
        targets = (
            structs.replace(trial.targets[0], stream=n) for n in range(STREAMS if draws else 1)
        )
        return all(self._passes(structs.replace(trial, targets=[each]), [case]) for each in targets)

    def _batches(self, exercise: Exercise) -> Iterator[list[Case]]:
        """Earlier findings first, so that few examples cure many survivors."""
        name = exercise.name
        yield self._witnesses[name]
        yield from (key.exercise(name).suites[""].cases for key in self.others)
        drawn = self._wider.get(name) or wider_cases(self.reference, self._right, exercise)
        self._wider[name], again = tee(drawn)  # each batch is drawn once, and only if needed
        yield from again

    def _example(self, exercise: Exercise, case: Case) -> str:
        draft = self.reference.draft
        declared = draft.exercises[exercise.name]
        variables = (name for name, value in draft.names.items() if value is declared)
        owner = next(variables, f'exercise("{exercise.name}")')
        named = zip(exercise.signature.parameters, case.inputs, strict=True)
        call = f"{owner}.example({', '.join(f'{name}={literal(value)}' for name, value in named)})"
        return "\n".join([*imports_for(call, draft.names), call])


def _diff(statement: Statement, edit: Edit) -> list[str]:
    lines = difflib.unified_diff(statement.source.split("\n"), edit.source.split("\n"), n=0)
    return [line for line in list(lines)[2:] if not line.startswith("@@")]
