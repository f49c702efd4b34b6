"""What a bundle's scripts run, from the folder that holds the grader and the assignment.

    python -m grader.cli.hosted set-up
    python -m grader.cli.hosted PLATFORM SUBMISSION RESULT [SECRET...]

A script first leaves a result that says "not a mark". So any fault here only has to exit, and its
cause goes to the log, where it cannot show a student a hidden check.
"""

import os
import sys
import sysconfig
import traceback
from pathlib import Path

from msgspec import json

from grader.assignment.key import Assignment
from grader.assignment.store import open_assignment
from grader.authoring.bundles import SETTINGS, Settings
from grader.errors import GradeError, InputError
from grader.files import PACKAGE, write_whole
from grader.judge.grader import Grader
from grader.report import platforms
from grader.report.terminal import as_text, echo
from grader.result import Result
from grader.sandbox.launcher import Launcher
from grader.submission.collect import collect

BUNDLE = PACKAGE.parent


def set_up() -> int:
    """Build the key, so that no student waits for it and a faulty assignment fails the build."""
    # An image keeps whole seconds, and a key goes stale when the time of one of these changes.
    libraries = Path(sysconfig.get_path("purelib")).glob("*/__init__.py")
    for path in [*PACKAGE.rglob("*.py"), *libraries]:
        seconds = int(path.stat().st_mtime)
        os.utime(path, (seconds, seconds))
    echo(f"Built the answer key of {_open_assignment().name}.")
    return 0


def grade(platform: str, submission: Path, destination: Path, *secrets: Path) -> int:
    result = _mark(submission, [BUNDLE, *secrets])
    if platform == "github":
        echo(as_text(result))
        sys.stdout.buffer.write(platforms.annotations(result).encode())
        destination.write_bytes(platforms.step_summary(result).encode())
        return result.exit_status(100)
    form = platforms.for_gradescope if platform == "gradescope" else platforms.for_prairielearn
    write_whole(destination, json.encode(form(result)))
    return 0


def _open_assignment() -> Assignment:
    settings = json.decode((BUNDLE / SETTINGS).read_bytes(), type=Settings)
    data = BUNDLE / settings.data if settings.data else None
    return open_assignment(BUNDLE / settings.assignment, data, settings.seed)


def _mark(submission: Path, secrets: list[Path]) -> Result:
    if not submission.is_dir():
        raise GradeError(f"The platform gave no folder {submission}.")
    with Launcher(secrets) as launcher:
        grader = Grader(_open_assignment(), launcher, explain=True)
        if gaps := launcher.confinement().gaps:
            raise GradeError(
                f"No mark is given, as students' code cannot be confined here: it "
                f"{'; '.join(gaps)}. That takes Linux with seccomp, and either Landlock or root."
            )
        try:
            return grader.grade(collect(submission))
        except InputError as error:
            return grader.ungraded(submission.name, str(error))


def main(command: str, *paths: str) -> int:
    try:
        return set_up() if command == "set-up" else grade(command, *map(Path, paths))
    except Exception as error:
        echo(str(error) if isinstance(error, GradeError) else traceback.format_exc())
        return GradeError.exit_status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
