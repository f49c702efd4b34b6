"""One program in the sandbox: loads it into a child, calls it, and replaces a child that ends."""

from collections.abc import Sequence

from grader.assignment.key import Assignment
from grader.errors import GradeError
from grader.remote.protocol import (
    Answer,
    Answers,
    Ask,
    Call,
    Load,
    Raised,
    Run,
    StandIn,
    Target,
    loaded,
    run_replies,
    without_repeats,
)
from grader.sandbox.child import Child, Stopped
from grader.sandbox.launcher import Launcher
from grader.sandbox.limits import DEFAULT_MEMORY, Budget
from grader.submission.program import Program, Statement
from grader.values import unwrapped

STATEMENT_SECONDS = 3
IMPORT_SECONDS = 20  # a deep-learning library takes this long
MAX_STOPPED_STATEMENTS = 5
REFERENCE = "solution"

# Most of a class asks the reference the same few hundred questions.
_remembered: dict[tuple[str | bytes | None, ...], Answer] = {}
_REMEMBERED_ANSWERS, _REMEMBERED_BYTES = 4000, 4000


class Session:
    def __init__(
        self,
        launcher: Launcher,
        assignment: Assignment,
        statements: Sequence[Statement],
        imports: Sequence[str] = (),
        files: dict[str, bytes] | None = None,
    ) -> None:
        self.launcher, self.assignment = launcher, assignment
        self.statements = list(statements)
        self.memory, self.patience = DEFAULT_MEMORY, MAX_STOPPED_STATEMENTS
        # By index, the statements that raised, and the words for those that had to be stopped.
        self.faults: dict[int, Raised | str] = {}
        self._imports = imports
        self._files = (files or {}) | assignment.key.files
        self._child: Child | None = None
        self._last_arguments: dict[str, list[bytes]] = {}
        self._reference: Session | None = None

    @classmethod
    def of(cls, launcher: Launcher, assignment: Assignment, program: Program) -> "Session":
        return cls(launcher, assignment, program.statements, program.imports, program.data_files)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.retire()
        if self._reference:
            self._reference.retire()

    def retire(self) -> None:
        """End the child, and with it whatever the code has done to its interpreter."""
        if self._child:
            self._child.end()

    def run(
        self,
        targets: dict[str, Target],
        calls: list[Call],
        budget: Budget,
        stand_ins: Sequence[StandIn] = (),
    ) -> list[Answer]:
        """An answer for each call. Raises Stopped if the child had to be ended."""
        child = self._running()
        try:
            child.send(Run(targets, calls, list(stand_ins)), budget)
            while isinstance(reply := child.receive(run_replies, budget), Ask):
                asked = reply.function, len(reply.arguments)
                if not any(asked == (s.function, len(s.target.parameters)) for s in stand_ins):
                    raise child.reject()
                answer = self.ask_reference(reply.function, reply.arguments, budget)
                child.send(Answers([answer]), budget)
        except Stopped:
            child.end()
            raise
        assert isinstance(reply, Answers)
        answers, missing = reply.answers, len(calls) - len(reply.answers)
        # A batch may end early, but only on an exception.
        if missing < 0 or (missing and not (answers and answers[-1].raised)):
            raise child.reject()
        return answers + answers[-1:] * missing

    def call(
        self,
        target: Target,
        arguments: list[bytes],
        budget: Budget,
        stand_ins: Sequence[StandIn] = (),
    ) -> Answer:
        """One of a series of calls, as in training, which passes the same data again and again."""
        self._running()  # a new child knows no last arguments
        # Apart from the names in a batch, as each name has its own last arguments.
        name = f"{target.name}/{len(target.parameters)}"
        new = without_repeats(name, arguments, self._last_arguments)
        call = Call(name, [unwrapped(blob) if blob else None for blob in new])
        return self.run({name: target}, [call], budget, stand_ins)[0]

    def redefine(self, statement: Statement, budget: Budget) -> bool:
        """Run one more statement in the present child, and say whether it went well."""
        child = self._running()
        child.send(Load([(statement.module, statement.line, statement.source)]), budget)
        return child.receive(loaded, budget).raised is None

    def can_import(self, package: str) -> bool:
        """Tried in a child without student code, which could feign the failure."""
        with Session(self.launcher, self.assignment, []) as clean:
            return clean.redefine(Statement("test", 1, f"import {package}"), Budget(IMPORT_SECONDS))

    def ask_reference(self, name: str, arguments: Sequence[bytes | None], budget: Budget) -> Answer:
        """The arguments may be a student's choice, so the reference is confined too, in a child
        that serves this student alone."""
        question = (self.assignment.digest, name, *arguments)
        if question in _remembered:
            return _remembered[question]
        exercise, key = self.assignment.key.exercise(name), self.assignment.key
        if not self._reference:
            whole = Statement(REFERENCE, 1, self.assignment.sources["solution.py"])
            self._reference = Session(self.launcher, self.assignment, [whole], key.requires)
        filled = [
            blob or exercise.rules.optional.get(parameter, Answer().value)
            for parameter, blob in zip(exercise.signature.parameters, arguments, strict=True)
        ]
        answer = self._reference.call(exercise.target(REFERENCE), filled, budget)
        if fault := self._reference.faults.get(0):
            raise GradeError(f"The reference does not load in the sandbox: {fault}")
        if answer.raised:
            answer.raised.module, answer.raised.line = "", 0
        elif sum(map(len, [answer.value, *filled])) <= _REMEMBERED_BYTES:
            if len(_remembered) >= _REMEMBERED_ANSWERS:
                _remembered.clear()
            _remembered[question] = answer
        return answer

    def _running(self) -> Child:
        if self._child and self._child.memory != self.memory:
            self.retire()
        while not (self._child and self._child.alive):
            self._child = self.launcher.start(self.memory, self._imports)
            self._last_arguments.clear()
            self._load(self._child)
        return self._child

    def _load(self, child: Child) -> None:
        """A statement that has to be stopped is left out from then on."""
        stopped = [index for index, fault in self.faults.items() if isinstance(fault, str)]
        if len(stopped) > self.patience:
            raise Stopped("needs top-level code that keeps having to be stopped.")
        kept = {index: each for index, each in enumerate(self.statements) if index not in stopped}
        budgets = {False: Budget(STATEMENT_SECONDS), True: Budget(IMPORT_SECONDS)}
        index = 0
        try:
            sources = [(each.module, each.line, each.source) for each in kept.values()]
            child.send(Load(sources, self._files), budgets[True])
            for index, statement in kept.items():
                budget = budgets[statement.is_import]
                if raised := child.receive(loaded, budget).raised:
                    self.faults[index] = raised
        except Stopped as stop:
            if not kept:
                raise
            self.faults[index if index in kept else next(iter(kept))] = str(stop)
