"""JUnit XML for CI: a suite for each result, a case for each row."""

from collections import Counter
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from grader.report.findings import details, points
from grader.report.text import cut
from grader.result import Result, Verdict, tidy

# Unwritten work fails, as a skip would look green. A blocked row's cause fails in its own row.
_OUTCOME = {"failed": "failure", "blank": "failure", "blocked": "skipped", "error": "error"}
_COUNTS = {"testcase": "tests", "failure": "failures", "error": "errors", "skipped": "skipped"}


def as_junit(results: Iterable[Result]) -> bytes:
    # Each suite turns into bytes at once, so a large class is never held as a tree.
    totals: Counter[str] = Counter()
    suites = []
    for result in results:
        suite = _suite(result)
        tags = Counter(element.tag for element in suite.iter())
        suite.attrib.update(_counts(tags))
        totals.update(tags)
        indent(suite)
        suites.append(tostring(suite, encoding="unicode").encode())
    counts = " ".join(f'{name}="{count}"' for name, count in _counts(totals).items())
    opening = f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {counts}>'
    return b"\n".join([opening.encode(), *suites, b"</testsuites>\n"])


def _counts(tags: Counter[str]) -> dict[str, str]:
    return {attribute: str(tags[tag]) for tag, attribute in _COUNTS.items()}


def _suite(result: Result) -> Element:
    # GitLab drops cases whose classname and name repeat, so the student is in the classname.
    name = cut(f"{result.assignment}.{result.student}", 1000)
    suite = Element("testsuite", name=name)
    verdicts = result.exercises
    if result.problem:
        verdicts = [Verdict("submission", "error", 0, result.max_score, message=result.problem)]
    for verdict in verdicts:
        case = SubElement(suite, "testcase", classname=name, name=cut(verdict.name, 1000))
        output = f"{points(verdict)} of {tidy(verdict.max_score)} points"
        if tag := _OUTCOME.get(verdict.status):
            outcome = SubElement(case, tag, message=cut(verdict.message, 1000), type=verdict.status)
            outcome.text = details(verdict)
        else:
            output = f"{output}\n{details(verdict)}".strip()
        SubElement(case, "system-out").text = output
    return suite
