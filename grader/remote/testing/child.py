"""The tests' child. It holds the expected values, and takes nothing from the student on trust."""

from typing import IO

from grader.remote.testing import messages
from grader.remote.testing.cell_tests import run_cell_test
from grader.remote.testing.context import Context
from grader.remote.testing.messages import Done, RunCellTest, RunFiles
from grader.sandbox import channel


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    context = Context(channel.receive(incoming, messages.requests), incoming, outgoing)
    while True:
        match channel.receive(incoming, messages.requests):
            case RunFiles() as request:
                from grader.remote.testing.file_tests import run_files

                run_files(context, request)
            case RunCellTest() as request:
                context.start(request.id)
                context.finish(run_cell_test(context, request.module, request.test))
        channel.send(outgoing, Done())
