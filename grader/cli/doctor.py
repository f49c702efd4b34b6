"""`grade doctor`: what confinement this machine gives."""

import platform

import click


@click.command()
def doctor() -> None:
    """Show what confinement this machine gives. Each line is tried for real."""
    from grader.report.terminal import echo
    from grader.sandbox.launcher import Launcher

    with Launcher() as launcher:
        confinement = launcher.confinement()
        held = confinement.held | launcher.try_limits()
    means = ", ".join(confinement.means) or "none of Linux's"
    lines = [
        f"Python {platform.python_version()} on {platform.platform(terse=True)}",
        f"Means: {means}",
    ]
    lines += ["", "Student code"]
    for promise, holds in held.items():
        mark = click.style("yes", fg="green") if holds else click.style("NO ", fg="red")
        lines.append(f"  {mark}  {promise}")
    if all(held.values()):
        lines += ["", "This machine can grade a class."]
    else:
        lines += [
            "",
            "Grade only your own work here. For a class, use Linux 5.13 or later with Landlock",
            "turned on: a Linux machine, WSL 2, or a container on either.",
        ]
    echo("\n".join(lines))
    raise SystemExit(0 if all(held.values()) else 1)
