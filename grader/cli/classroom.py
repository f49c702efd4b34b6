"""`grade FOLDER`: a whole class, with a progress bar and a short summary."""

import statistics
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import click

from grader.assignment.locate import locate
from grader.assignment.store import open_assignment
from grader.classroom import outputs
from grader.classroom.desk import Job, Workers
from grader.classroom.discovery import discover
from grader.classroom.run import Run, recognise_class
from grader.files import write_whole
from grader.report.findings import concerns, is_mark
from grader.report.terminal import echo
from grader.report.text import clean, cut
from grader.result import Result, tidy

MOST_LISTED = 8


def grade_class(
    paths: list[Path],
    *,
    assignment: str | None,
    data: Path | None,
    seed: int | None,
    out: Path,
    jobs: int | None,
    explain: bool,
    unconfined: bool,
    scheduler: str | None,
    junit: Path | None,
    as_json: bool,
    min_score: float | None,
) -> int:
    """Grade everyone, write the outputs, and return the exit status."""
    folder = locate(assignment) if assignment else None
    outputs.check_apart(out, paths)
    submissions = discover(paths, [path for path in (out, folder, data, junit) if path], _tell)
    folder = folder or recognise_class(submissions)
    classes = paths if len(paths) == 1 else {path.absolute().parent for path in paths}
    secrets = [path.resolve() for path in (*classes, out, folder)]
    job = Job(open_assignment(folder, data, seed), explain, unconfined, secrets)
    run = Run(submissions, job, out, _tell)
    with run.opened():
        if sys.stderr.isatty():
            bar = click.progressbar(length=len(submissions), show_pos=True, file=sys.stderr)
            with bar:
                run.grade(_workers(jobs, scheduler), bar.update)
        else:
            run.grade(_workers(jobs, scheduler), lambda _: None)
        run.write_tables()
        if junit:
            from grader.report.junit import as_junit

            write_whole(junit, as_junit(run.results()))
        if as_json:
            click.echo((out / outputs.RESULTS).read_bytes(), nl=False)
        (_tell if as_json else echo)(_summary(run.results(), run.reused, out))
        return max(result.exit_status(min_score or 0) for result in run.results())


def _workers(jobs: int | None, scheduler: str | None) -> Workers:
    if scheduler:
        from grader.classroom.cluster import on_cluster

        return partial(on_cluster, scheduler)
    from grader.classroom.pool import on_this_machine, usable_cores

    return partial(on_this_machine, jobs or usable_cores())


def _summary(results: Iterable[Result], reused: int, out: Path) -> str:
    students, late, scores, looks = 0, 0, [], []
    for result in results:
        students, late = students + 1, late + result.late
        scores += [result.score] * is_mark(result)
        if reasons := concerns(result):
            looks.append(cut(f"  {result.student}: {' '.join(reasons)}", 160, lines=1))
    counts = f"{students - reused} graded, {reused} unchanged" + f", {late} late" * bool(late)
    lines = [f"{result.assignment}: {students} student{'s' * (students != 1)} ({counts})"]
    if scores:
        median, most = tidy(statistics.median(scores)), tidy(result.max_score)
        lines.append(f"Median {median} of {most}; {scores.count(most)} with full marks.")
    if result.kit:
        lines.append("These marks come from a student kit, without the instructor's own cases.")
    if looks:
        lines += [f"To look at ({len(looks)}):", *looks[:MOST_LISTED]]
        lines += [f"  and {len(looks) - MOST_LISTED} more"] * (len(looks) > MOST_LISTED)
    lines.append(f"Open {out / outputs.INDEX}. The marks are in {out / outputs.GRADES}.")
    return clean("\n".join(lines))


def _tell(message: str) -> None:
    with redirect_stdout(sys.stderr):
        echo(clean(message))
