"""The `grade` program. Start-up and shut-down are most of a run, so both are trimmed here."""

import atexit
import gc
import os
import sys


def main() -> None:
    # The collector would only re-scan the modules as they load. Long runs turn it on again.
    gc.disable()
    from grader.sandbox.interpreter import ONE_THREAD

    os.environ.update(ONE_THREAD)
    status = 3

    @atexit.register
    def leave() -> None:
        """The last handler to run. It skips tearing down every module."""
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)

    from grader.cli.main import grade

    try:
        grade(prog_name="grade")
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else 3


if __name__ == "__main__":
    # `python -m` looks for modules in the current folder, where a student's random.py may lie.
    sys.path[:] = [entry for entry in sys.path if entry != os.getcwd()]
    main()
