"""The student's child during tests: an ordinary runner that also answers through handles."""

import builtins
import sys
from typing import IO

from msgspec import msgpack

from grader.remote import relay
from grader.remote.handles.connection import Connection
from grader.remote.protocol import Load
from grader.remote.runner import Runner
from grader.sandbox import channel

_requests = msgpack.Decoder(Load | relay.Relayed)
_read_line = builtins.input


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    runner = Runner(incoming, outgoing)
    vars(builtins)["input"] = _input
    connection: Connection = relay.connect(
        incoming, outgoing, guarded=False, roots=runner.modules, files=runner.modules
    )
    while True:
        match channel.receive(incoming, _requests):
            case relay.Relayed(data):
                connection.answer(data)
            case Load() as request:
                runner.load(request)


def _input(prompt: object = "") -> str:
    """A test may look for the prompt in what was printed."""
    sys.stdout.write(str(prompt))
    return _read_line()
