"""A result as Gradescope, PrairieLearn and GitHub Actions take it."""

import re
from typing import Any

from msgspec import structs

from grader.report import findings as say
from grader.report.rows import passes
from grader.report.terminal import as_text
from grader.report.text import cut, some_of
from grader.result import Result, Verdict, tidy

# Budgets in characters. One may take 12 bytes as JSON and 4 as UTF-8, and both PrairieLearn's
# results and GitHub's summary must stay under 1 MB.
_ROWS_BUDGET = 50_000
_OVERVIEW_BUDGET = 10_000
_SUMMARY_BUDGET = 100_000
_ANNOTATIONS_OF_A_LEVEL = 10
_ANNOTATION_LENGTH = 4096


def for_gradescope(result: Result) -> dict[str, Any]:
    """Gradescope's results.json.

    Its only way to give no mark is a failed autograder, and it requires a score at some level, so
    a fault of ours leaves them all out. Unreadable work gets 0, or its reason would go unseen.
    A row that waits for a person has no score: it is marked with Gradescope's own rubric.
    A withheld row is shown once grades are published, and until then Gradescope hides the total.
    """
    scored = not result.has_error
    withheld = [verdict for verdict in result.exercises if verdict.is_withheld]
    tests = [
        {
            "name": cut(verdict.name, 200),
            **_gradescope_status(verdict),
            "output": output,
            **({"visibility": "after_published"} if verdict.is_withheld else {}),
            **(_points(verdict, "score", "max_score") if scored else {}),
        }
        for verdict, output in _rows(result)
    ]
    return {
        **({"score": tidy(result.score)} if scored else {}),
        "output": _overview_without(withheld, result) if withheld else _overview(result),
        # The default for `output` renders HTML.
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": tests,
    }


def _gradescope_status(verdict: Verdict) -> dict[str, str]:
    if verdict.status == "pending":
        return {}
    return {"status": "passed" if passes(verdict) else "failed"}


def for_prairielearn(result: Result) -> dict[str, Any]:
    """PrairieLearn's results.json. Work that is not gradable gets no score and costs no attempt.

    The score is a share of the question's automatic points. PrairieLearn keeps manual points
    apart, so rows that wait for a person are left out of it.
    """
    if (result.has_error or result.problem) and not result.is_complete:
        return {"gradable": False, "format_errors": [_overview(result)]}
    out_of = result.max_score - result.pending_points
    return {
        "gradable": True,
        "score": min(max(result.score / out_of, 0), 1) if out_of > 0 else 0,
        "output": _overview(result),
        "tests": [
            {
                "name": cut(verdict.name, 200),
                "output": output,
                **_points(verdict, "points", "max_points"),
            }
            for verdict, output in _rows(result)
            # One test without points would make PrairieLearn hide the points of all.
            if verdict.status != "pending"
        ],
    }


def annotations(result: Result) -> str:
    """Workflow commands that pin each finding to its line, the most urgent first."""
    if result.problem:
        return _command("error", cut(result.problem, _ANNOTATION_LENGTH), {"title": "Not graded"})
    commands: dict[str, list[str]] = {"error": [], "warning": []}
    for finding in say.findings(result):
        level = "error" if finding.status in ("failed", "error") else "warning"
        for verdict in finding.examples or finding.verdicts[:1]:
            properties = _annotation_properties(result, finding, verdict)
            message = cut(say.details(verdict), _ANNOTATION_LENGTH)
            commands[level].append(_command(level, message, properties))
    return "".join("".join(level[:_ANNOTATIONS_OF_A_LEVEL]) for level in commands.values())


def _annotation_properties(
    result: Result, finding: say.Finding, verdict: Verdict
) -> dict[str, str]:
    names = verdict.name if len(finding.examples) > 1 else finding.names
    status = "the grader failed" if finding.status == "error" else finding.status
    properties = {"title": f"{names}: {status}"}
    if file := verdict.file or next(iter(result.files), None):
        properties["file"] = file
        # A line within a cell is not a line of the notebook's file.
        if verdict.line and verdict.cell is None:
            properties["line"] = str(verdict.line)
    return properties


def step_summary(result: Result) -> str:
    """Markdown for GITHUB_STEP_SUMMARY. All that a student can word is in one code block."""
    report = cut(as_text(result), _SUMMARY_BUDGET).rstrip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", report))])
    return f"### Score: {_total(result)}\n\n{fence}\n{report}\n{fence}\n"


def _total(result: Result) -> str:
    total = f"{tidy(result.score)} / {tidy(result.max_score)}"
    if result.is_complete:
        return total
    return "none yet" if result.has_error or result.problem else f"{total} so far"


def _overview(result: Result) -> str:
    lines = [
        *say.about_the_total(result),
        *_lead(result),
        say.overall_comment(result),
        *say.caveats(result),
        *say.small_print(result),
    ]
    return cut("\n".join(cut(line, 1000) for line in lines if line), _OVERVIEW_BUDGET)


def _overview_without(withheld: list[Verdict], result: Result) -> str:
    shown = structs.replace(result, exercises=[v for v in result.exercises if not v.is_withheld])
    names = some_of([verdict.name for verdict in withheld], 20)
    later = f"The marks for {names} are shown once grades are published."
    return f"{later}\n{_overview(shown)}".replace(say.ALL_PASSED, "Everything else passes.")


def _lead(result: Result) -> list[str]:
    if result.problem:
        return [f"Not graded: {result.problem}"]
    found = say.findings(result)
    if result.has_error:
        return [f"{each.names}: {each.message}" for each in found if each.status == "error"]
    if lead := say.next_step(result, found):
        return [lead.next_step, lead.message]
    return [say.all_clear(result)]


def _rows(result: Result) -> list[tuple[Verdict, str]]:
    """Each row with its text. Only the rows that have one share the budget."""
    rows = [(verdict, say.details(verdict)) for verdict in result.exercises]
    share = _ROWS_BUDGET // max(sum(bool(text) for _, text in rows), 1)
    return [(verdict, cut(text, share)) for verdict, text in rows]


def _points(verdict: Verdict, score: str, out_of: str) -> dict[str, float]:
    if verdict.status == "pending":
        return {}
    return {score: tidy(verdict.score), out_of: tidy(verdict.max_score)}


def _command(level: str, message: str, properties: dict[str, str]) -> str:
    def escape(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda found: f"%{ord(found[0]):02X}", text)

    in_message, in_property = "%\n", "%\n:,"
    listed = ",".join(
        f"{key}={escape(cut(value, 1000), in_property)}" for key, value in properties.items()
    )
    return f"::{level} {listed}::{escape(message, in_message)}\n"
