"""`grade pack`: a kit for students, or a bundle for a hosted platform."""

from pathlib import Path

import click

from grader.cli.main import FILE, PATH, complete_assignment


@click.command()
@click.argument("name", metavar="NAME|PATH", shell_complete=complete_assignment)
@click.option(
    "--for",
    "whom",
    required=True,
    type=click.Choice(["students", "gradescope", "prairielearn", "github"]),
)
@click.option("--out", required=True, type=PATH, help="A folder, or a name that ends in .zip.")
@click.option("--data", type=FILE, help="The course's data, in place of the sample.")
@click.option("--seed", type=int, metavar="N", help="Draw other random cases.")
def pack(name: str, whom: str, out: Path, data: Path | None, seed: int | None) -> None:
    """Make a student kit, which holds no solution, or a bundle for a platform."""
    from grader.assignment.locate import locate
    from grader.report.terminal import echo

    if whom == "students":
        from grader.authoring.kit import write_kit

        echo(write_kit(locate(name), data, seed, out))
    else:
        from grader.authoring.bundles import write_bundle

        echo(write_bundle(whom, locate(name), data, seed, out))
