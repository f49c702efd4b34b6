"""The child's side of the conversation. Student code runs in this process, so the judge trusts
nothing that is said from here on."""

import builtins
import io
import os
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import IO, Any, NoReturn

import numpy as np

from grader.remote import calls, protocol
from grader.remote.protocol import Answer, Answers, Ask, Load, Loaded, Raised, Run, StandIn
from grader.remote.standin import make_stand_in
from grader.sandbox import channel
from grader.values import MAX_BYTES, Argument

_print = print


class AskedForInput(Exception):
    pass


class _Sink(io.TextIOBase):
    def write(self, text: str) -> int:
        # `from sys import stdout` keeps hold of this one, also while printed text is graded.
        is_graded = self is _SINK and type(sys.stdout) is calls.Capture
        return sys.stdout.write(text) if is_graded else len(text)


_SINK = _Sink()


def _quick_print(*values: object, file: Any = None, **options: Any) -> None:
    """Formatting an array costs more than grading it, so skip that when nobody will read it."""
    if sys.stdout is not _SINK or type(file or _SINK) is not _Sink:
        _print(*values, file=file, **options)


def _refuse_input(prompt: object = "") -> NoReturn:
    raise AskedForInput


def prepare() -> None:
    """Ready this interpreter for student code: no screen, no keyboard, no warnings."""
    sys.stdout, sys.stderr = _SINK, _Sink()
    sys.stdin = io.StringIO()
    sys.argv = [""]
    sys.dont_write_bytecode = True
    vars(builtins).update(print=_quick_print, input=_refuse_input)
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    Runner(incoming, outgoing).serve()


class Runner:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing
        self.modules: dict[str, ModuleType] = {}
        self.last_arguments: dict[str, list[Argument]] = {}

    def serve(self) -> None:
        while True:
            match channel.receive(self.incoming, protocol.requests):
                case Run() as request:
                    with ExitStack() as standing_in:
                        for stand_in in request.stand_ins:
                            self.install(stand_in, standing_in)
                        channel.send(self.outgoing, Answers(self.run(request)))
                case Load() as request:
                    self.load(request)

    def load(self, request: Load) -> None:
        for name, content in request.files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        for name, line, source in request.statements:
            raised = None
            try:
                code = compile("\n" * (line - 1) + source, name, "exec", dont_inherit=True)
                exec(code, vars(self.module(name)))
            except BaseException as error:
                raised = calls.describe(error, self.modules)
            channel.send(self.outgoing, Loaded(raised))

    def module(self, name: str) -> ModuleType:
        if name not in self.modules:
            module = self.modules[name] = sys.modules[name] = ModuleType(name)
            vars(module).update(__file__=os.path.abspath(f"{name}.py"), __path__=[])
            package, _, last = name.rpartition(".")
            if package:
                module.__package__ = package
                setattr(self.module(package), last, module)
        return self.modules[name]

    def run(self, request: Run) -> list[Answer]:
        answers: list[Answer] = []
        room = MAX_BYTES
        if any(target.seeded for target in request.targets.values()):
            vars(np.random)["default_rng"] = calls.seeded_rng
        for call in request.calls:
            target = request.targets[call.function]
            blobs = protocol.with_repeats(call, self.last_arguments)
            if function := getattr(self.modules.get(target.module), target.name, None):
                answer = calls.perform(function, target, blobs, self.modules)
            else:
                answer = Answer(raised=Raised(["NameError"], f"{target.name} is not defined"))
            room -= len(answer.value) + len(answer.printed)
            if answer.changed:
                room -= sum(map(len, answer.changed.values()))
            if room < 0:
                answer = Answer(raised=Raised(["BadValue"], "is too large"))
            answers.append(answer)
            if answer.raised and protocol.HALTING.intersection(answer.raised.kinds):
                break
        return answers

    def install(self, request: StandIn, undo: ExitStack) -> None:
        def ask(arguments: list[bytes | None]) -> Answer:
            channel.send(self.outgoing, Ask(request.function, arguments))
            reply: Answers = channel.receive(self.incoming, protocol.requests)
            return reply.answers[0]

        own = getattr(self.modules.get(request.target.module), request.target.name, None)
        spaces = list(map(vars, self.modules.values()))
        stand_in = make_stand_in(request, own, ask, spaces)
        for space in spaces:
            copies = [name for name, value in space.items() if own and value is own]
            for name in {*request.names, *copies}:
                if isinstance(space.get(name), ModuleType):  # as in sigmoid.sigmoid(z)
                    continue
                if name in space:
                    undo.callback(space.__setitem__, name, space[name])
                else:
                    undo.callback(space.pop, name, None)
                space[name] = stand_in
