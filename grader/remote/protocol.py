"""Every message between the judge and a child. None carries an expected value or a score."""

import builtins
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct, msgpack

from grader.sandbox.channel import Message
from grader.values import Argument

# After one of these a batch ends, as a hundred more calls would only waste the student's time.
HALTING = {"MemoryError", "RecursionError", "BadValue"}


class Raised(Struct, array_like=True):
    # The exception's class, then its bases.
    kinds: list[str]
    text: str
    # The innermost line of the submission on the way to it.
    module: str = ""
    line: int = 0

    def rebuild(self) -> Exception:
        """An exception of the nearest built-in class, for a caller that catches by class. Its
        attribute `raised` tells that it came from the other process."""
        error: Exception = RuntimeError(self.text)
        for kind in (getattr(builtins, kind, None) for kind in reversed(self.kinds)):
            if isinstance(kind, type) and issubclass(kind, Exception):
                with suppress(TypeError):  # a few need more than a message
                    error = kind(self.text)
        vars(error)["raised"] = self
        return error


class Answer(Struct, array_like=True, omit_defaults=True):
    """All that one call did. Values are encoded by `grader.values`."""

    value: bytes = b"\xc0"  # None
    raised: Raised | None = None
    # The arguments that the call changed, by position, as it left them.
    changed: dict[int, bytes] = {}
    printed: str = ""


class Target(Struct, array_like=True):
    """A function, and the way to call it with the template's arguments."""

    module: str
    name: str
    parameters: list[str]
    # Positions in the template, in the order to pass them; and those to pass as columns.
    order: list[int]
    columns: list[int] = []
    part: int | None = None
    # Source of a function that is handed the target, then the arguments.
    driver: str | None = None
    prints: bool = False
    seeded: bool = False
    # Another number gives other random draws for the same arguments.
    stream: int = 0


class Call(Struct, array_like=True):
    function: str
    # None repeats the argument of the last call to this function: a data set travels once.
    arguments: Sequence[Argument | None]


def without_repeats(
    function: str, arguments: list[bytes], last: dict[str, list[bytes]]
) -> list[bytes | None]:
    before, last[function] = last.get(function, [b""] * len(arguments)), arguments
    return [None if new == old else new for new, old in zip(arguments, before, strict=True)]


def with_repeats(call: Call, last: dict[str, list[Argument]]) -> list[Argument]:
    arguments: Any = call.arguments
    if None in arguments:
        arguments = [
            last[call.function][at] if each is None else each for at, each in enumerate(arguments)
        ]
    last[call.function] = arguments
    return last[call.function]


class Load(Message):
    """Run statements, given as (module, first line, source). Each gets its own `Loaded`."""

    statements: list[tuple[str, int, str]]
    files: dict[str, bytes] = {}


class StandIn(Struct, array_like=True):
    """Pass calls of a function, which the student knows by `names`, to the judge as `Ask`."""

    function: str
    names: list[str]
    target: Target
    # Positions of the vectors that the reference takes flat, and of one that may be changed.
    vectors: list[int]
    may_change: list[int]
    # The student's own version ends, so it may be called to learn the form of its answers.
    imitate: bool
    # Answer in the student's own classes of container and exception, such as Counter.
    own_classes: bool = False


class Run(Message):
    targets: dict[str, Target]
    calls: list[Call]
    stand_ins: list[StandIn] = []


class Loaded(Message):
    raised: Raised | None


class Answers(Message):
    # A forged answer of one byte takes a hundred in the judge's memory.
    answers: Annotated[list[Answer], Meta(max_length=500_000)]


class Ask(Message):
    function: str
    arguments: list[bytes | None]  # None where the student's function has no such parameter


requests = msgpack.Decoder(Load | Run | Answers)
loaded = msgpack.Decoder(Loaded)
run_replies = msgpack.Decoder(Answers | Ask)
