"""The reference's child while it stands in. The student's side gets handles to what the judge
names, and `handles/guard.py` keeps it from anything else."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from msgspec import msgpack

from grader.remote.handles.connection import Connection
from grader.remote.handles.messages import Disconnected
from grader.remote.handles.special import METHODS
from grader.remote.modules import Modules
from grader.remote.protocol import Load, Loaded, Offer
from grader.remote.relay import Relayed
from grader.remote.runner import Runner
from grader.sandbox import channel

_requests = msgpack.Decoder(Load | Offer)
_replies = msgpack.Decoder(Relayed | Offer)


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    runner = Runner(incoming, outgoing)
    while isinstance(request := channel.receive(incoming, _requests), Load):
        runner.load(request)
    while True:
        request = _answer(incoming, outgoing, _roots(runner.modules, request))


def _answer(incoming: IO[bytes], outgoing: IO[bytes], roots: dict[str, Any]) -> Offer:
    """Until the next offer, which may come in the middle of a call."""
    offers: list[Offer] = []

    def receive() -> bytes:
        if isinstance(message := channel.receive(incoming, _replies), Relayed):
            return message.data
        offers.append(message)
        raise Disconnected("the run is over")

    def send(data: bytes) -> None:
        channel.send(outgoing, Relayed(data))

    connection = Connection(send, receive, guarded=True, roots=roots)
    with suppress(Disconnected):
        while True:
            connection.answer(receive())
    connection.close()
    if not offers:  # a message was forged. The judge ends both children at this reply.
        channel.send(outgoing, Loaded(None))
        raise SystemExit
    return offers[0]


def _roots(modules: Modules, offer: Offer) -> dict[str, Any]:
    """A function or class is under its name, and a class's methods under its name and a dot."""
    roots = {}
    for name, target, methods in offer.names:
        found = modules.find(target)
        if not methods:
            roots[name] = found
        if isinstance(found, type):
            chosen = methods or filter(_is_public, vars(found))
            roots[f"{name}."] = {each: partial(_run_method, found, each) for each in chosen}
    return roots


def _is_public(name: str) -> bool:
    return not name.startswith("_") or name in METHODS or name in ("__init__", "__post_init__")


def _run_method(
    cls: type,
    name: str,
    overrides: dict[str, Any],
    adopt: Callable[[dict[str, Any]], Any],
    /,
    *arguments: Any,
    **keywords: Any,
) -> Any:
    """Each of the student's instances is played by one of `cls` that shares its attributes.
    `overrides` are the methods of a subclass, and `adopt` makes a student's instance."""
    played = [_with_attributes_of(each, cls) for each in arguments]
    if overrides:
        played[0].__class__ = type(cls.__name__, (cls,), overrides)
    member = inspect.getattr_static(cls, name)
    method: Any = member.fget if isinstance(member, property) else getattr(cls, name)
    result = method(*played, **keywords)
    for ours, theirs in zip(played, arguments, strict=True):
        if result is ours:
            return theirs
    return adopt(vars(result)) if type(result) is cls else result


def _with_attributes_of(value: Any, cls: type) -> Any:
    if isinstance(value, cls) or cls.__name__ not in (b.__name__ for b in type(value).__mro__):
        return value
    instance: Any = object.__new__(cls)
    object.__setattr__(instance, "__dict__", value.__dict__)
    return instance
