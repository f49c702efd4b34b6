"""What a child does once it is confined: report, then hand its pipes to the module named to it.

That module has a function `serve(incoming, outgoing)`. The sandbox knows none of its messages.
"""

import os
from importlib import import_module
from typing import IO

from msgspec import msgpack

from grader.sandbox import channel

RUNNER = "grader.remote.runner"
CANARY = "grader.sandbox.canary"


class Ready(channel.Message):
    pid: int
    scratch: str
    means: list[str]


class Serve(channel.Message):
    module: str


ready = msgpack.Decoder(Ready)
_serve = msgpack.Decoder(Serve)


def prepare() -> None:
    """The part of a child's start that is the same for all, so that a fork server does it once."""
    import_module(CANARY)
    import_module(RUNNER).prepare()


def run(incoming: IO[bytes], outgoing: IO[bytes], means: list[str]) -> None:
    channel.send(outgoing, Ready(os.getpid(), os.getcwd(), means))
    import_module(channel.receive(incoming, _serve).module).serve(incoming, outgoing)
