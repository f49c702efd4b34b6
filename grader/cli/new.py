"""`grade new`: start an assignment from a solution."""

import shlex
from pathlib import Path

import click

from grader.errors import InputError


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False))
@click.option(
    "--from",
    "solution",
    required=True,
    type=click.Path(path_type=Path, dir_okay=False, exists=True),
    help="Your solution, with type annotations.",
)
@click.pass_context
def new(context: click.Context, folder: Path, solution: Path) -> None:
    """Make an assignment in FOLDER that grades the public functions of a solution."""
    from grader.assignment.locate import built_in
    from grader.authoring.scaffold import Scaffold
    from grader.report.terminal import echo

    if solution.suffix != ".py":
        raise InputError(f"{solution} is no .py file. Save the solution as one.")
    scaffold = Scaffold(solution)
    scaffold.write(folder)
    echo(f"Wrote {folder / 'checks.py'}. It grades {', '.join(scaffold.graded) or 'nothing yet'}.")
    for advice in scaffold.left.values():
        echo(f"\nNot graded yet: {advice}")
    if scaffold.left:
        echo("\nchecks.py holds these lines as comments. Adapt them there.")
    name = shlex.quote(f"./{folder}" if str(folder) in built_in() else str(folder))
    echo(f"Next: grade verify {name}, grade template {name}, grade FILE -a {name}")
    context.exit(0 if scaffold.graded else 1)
