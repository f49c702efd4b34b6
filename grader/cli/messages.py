"""What a command says on standard error, beside its output."""

import sys
from contextlib import redirect_stdout


def tell(message: str) -> None:
    # Imported here, so that `grade --help` and the start of the sandbox do not wait for them.
    from grader.report.terminal import echo
    from grader.report.text import clean

    with redirect_stdout(sys.stderr):
        echo(clean(message))


def complain(message: str) -> None:
    tell(f"grade: {message}")
