"""The report on one screen. Its own characters are ASCII, which every code page has."""

import os
import sys
import textwrap
from collections.abc import Iterator

import click

from grader.report import findings as say
from grader.report.findings import Finding
from grader.report.text import clean, cut
from grader.result import Result, Status, Verdict, tidy

WIDTH = 80
_COLOUR: dict[Status, str] = {
    "passed": "green",
    "failed": "red",
    "blank": "yellow",
    "blocked": "yellow",
    "error": "magenta",
}


class Terminal:
    """Prints a report in two parts, so that the functions' verdicts need not wait for training."""

    def __init__(self) -> None:
        self._report = _Report()

    def begin(self, partial: Result) -> None:
        echo("\n".join(self._report.opening(partial)))

    def finish(self, result: Result) -> None:
        echo("\n".join(self._report.rest(result)))


def as_text(result: Result) -> str:
    return click.unstyle("\n".join(_Report().rest(result))) + "\n"


def echo(text: str) -> None:
    """Print cleaned text in any encoding, and so that no CI log takes it for a command."""
    if os.environ.get("GITHUB_ACTIONS"):
        token = os.urandom(16).hex()
        text = f"::stop-commands::{token}\n{text}\n::{token}::"
    encoding = sys.stdout.encoding or "utf-8"
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(
        text.encode(encoding, "backslashreplace").decode(encoding), color=False if plain else None
    )


class _Report:
    """The report's lines. It remembers what it has said, to go on from there."""

    def __init__(self) -> None:
        self._opened = False
        self._lead: Finding | None = None
        self._shown: set[str] = set()
        self._name_width = 0

    def opening(self, result: Result) -> Iterator[str]:
        self._opened = True
        self._name_width = max([10, *(len(_line(verdict.name)) for verdict in result.exercises)])
        work = _line(", ".join(result.files) or result.student, 200)
        yield f"{click.style(_line(result.assignment), bold=True)}  {work}"
        if not result.problem:
            yield from [*self._next_step(result), "", *self._rows(result)]

    def rest(self, result: Result) -> Iterator[str]:
        if not self._opened:
            yield from self.opening(result)
        if result.problem:
            yield _paragraph("Not graded:", result.problem, "red")
        else:
            yield from self._rows(result)
            yield self._total(result)
            if next_step := list(self._next_step(result)):
                yield from ["", *next_step]
            for finding in say.findings(result):
                if not self._leads(finding.verdicts[0]) and not self._fits_row(finding.verdicts[0]):
                    yield from ["", _headline(finding), *_evidence(finding, result)]
        if closing := list(_closing(result)):
            yield from ["", *closing]

    def _next_step(self, result: Result) -> Iterator[str]:
        """Said once, as soon as there is one."""
        if self._lead or not (found := say.findings(result)):
            return
        self._lead = found[0]
        yield _paragraph(self._lead.next_step, "", _COLOUR[self._lead.status])
        if self._lead.message:
            yield _paragraph("", self._lead.message, indent="  ")
        yield from _evidence(self._lead, result)

    def _leads(self, verdict: Verdict) -> bool:
        lead = self._lead
        return lead is not None and (lead.status, lead.message) == (verdict.status, verdict.message)

    def _fits_row(self, verdict: Verdict) -> bool:
        """Why a row has not run is said beside it, where there is room."""
        room = WIDTH - len(self._columns("", "", "", 0)) - 2
        return verdict.status in say.NOT_RUN and len(verdict.message) <= room

    def _rows(self, result: Result) -> Iterator[str]:
        for verdict in result.exercises:
            if verdict.name in self._shown:
                continue
            self._shown.add(verdict.name)
            status = click.style(f"{verdict.status:7}", fg=_COLOUR[verdict.status])
            row = self._columns(verdict.name, status, say.points(verdict), verdict.max_score)
            beside = self._fits_row(verdict) and not self._leads(verdict)
            remark = verdict.summary or (verdict.message if beside else "")
            yield f"{row}  {_line(remark)}".rstrip()

    def _total(self, result: Result) -> str:
        row = self._columns("Total", "", str(tidy(result.score)), result.max_score)
        if not say.is_mark(result):
            return click.style(f"{row}  incomplete", fg=_COLOUR["error"], bold=True)
        if not say.findings(result):
            return click.style(f"{row}  {say.ALL_PASSED}", fg=_COLOUR["passed"], bold=True)
        return click.style(row.rstrip(), bold=True)

    def _columns(self, name: str, status: str, score: str, out_of: float) -> str:
        return f"  {_line(name):{self._name_width}}  {status:7} {score:>5} / {tidy(out_of):<3}"


def _headline(finding: Finding) -> str:
    message = finding.message.removeprefix(f"{finding.names} ")
    label = finding.names + (":" if message and message == finding.message else "")
    return _paragraph(label, message, _COLOUR[finding.status])


def _evidence(finding: Finding, result: Result) -> Iterator[str]:
    for verdict in finding.examples:
        if where := say.place(verdict, with_file=len(result.files) > 1):
            code = verdict.code and _line(verdict.code.strip(), 140)
            yield _labelled(f"{_line(where)}:", code) if code else f"  {_line(where)}"
        if verdict.call:
            yield from _call(verdict.call)
        values = [
            _labelled(label, cut(value, 400, lines=6))
            for label, value in [("expected", verdict.expected), ("got     ", verdict.got)]
            if value is not None
        ]
        together = " ".join(values).replace("got     ", "got", 1)
        fits = len(click.unstyle(together)) <= WIDTH and "\n" not in together
        yield from [together] if values and fits else values


def _call(call: str) -> Iterator[str]:
    """Never wrapped, and several lines never indented: either would spoil pasting."""
    call = clean(call).strip("\n")
    if len(call) > 800 or call.count("\n") >= 12:
        yield "  " + click.style(cut(call, WIDTH - 2, lines=1), fg="cyan")
        yield click.style("  (This call is cut short: --json has all of it.)", dim=True)
    else:
        yield ("" if "\n" in call else "  ") + click.style(call, fg="cyan")


def _closing(result: Result) -> Iterator[str]:
    if result.has_error and not say.is_mark(result):
        yield _paragraph("", say.INCOMPLETE)
    for names, text in say.advice(result):
        yield _paragraph(f"Advice on {names}:", text, "cyan")
    for flag in result.flags:
        yield _paragraph("For the instructor:", flag)
    for note in say.small_print(result):
        yield click.style(_paragraph("", note), dim=True)
    for caveat in say.caveats(result):
        yield _paragraph("", caveat)


def _paragraph(label: str, text: str, colour: str | None = None, indent: str = "") -> str:
    """Wrapped text after a bold label."""
    label = _line(label, 400)
    lines = f"{label} {cut(text, 1000, lines=8)}".strip().split("\n")
    hanging = "  " if label else indent
    wrapped = "\n".join(
        textwrap.fill(
            line,
            WIDTH,
            initial_indent=hanging if number else indent,
            subsequent_indent=hanging,
            break_on_hyphens=False,
        )
        for number, line in enumerate(lines)
    )
    if not label:
        return wrapped
    # Wrapping may have split a long label, so find its end by its count of words.
    body = "".join(wrapped.split(maxsplit=len(label.split()))[len(label.split()) :])
    head = wrapped[: len(wrapped) - len(body)]
    return click.style(head, fg=colour, bold=True) + body


def _labelled(label: str, text: str) -> str:
    aligned = text.replace("\n", "\n" + " " * (len(label) + 3))
    return f"  {click.style(label, dim=True)} {aligned}"


def _line(text: str, characters: int = WIDTH) -> str:
    return cut(text, characters, lines=1)
