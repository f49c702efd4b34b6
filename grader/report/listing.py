"""The student's graded code as HTML, with the lines to look at marked."""

from markupsafe import Markup

from grader.report.findings import Finding
from grader.report.markup import code_listing
from grader.report.sources import Block, code_blocks
from grader.result import Result, Verdict

_MOST_CHARACTERS, _MOST_LINES = 200_000, 5000


class Listings:
    """A listing for each graded script and notebook cell, whose lines can be linked to."""

    def __init__(self, result: Result, found: list[Finding], files: dict[str, bytes]) -> None:
        self._first_file = next(iter(result.files), None)
        self._failures = [v for each in found if each.status == "failed" for v in each.verdicts]
        # By file and cell: what the ids of its lines start with, and how many lines it has.
        self._anchors: dict[tuple[str | None, int | None], tuple[str, int]] = {}
        self.titled: list[tuple[str, Markup]] = []
        characters, lines = _MOST_CHARACTERS, _MOST_LINES
        for block in code_blocks({name: files[name] for name in result.files if name in files}):
            shown = "\n".join(block.text[:characters].split("\n")[:lines])
            if shown != block.text:
                self._add(block, shown, f"{block.title} (the rest is too long to show)")
                break
            self._add(block, shown, block.title)
            characters -= len(shown)
            lines = max(lines - shown.count("\n") - 1, 0)

    def link(self, verdict: Verdict) -> str:
        """The address of the verdict's line. Empty where that line is not on the page."""
        anchor, lines = self._anchors.get(self._block_of(verdict), ("", 0))
        return f"#{anchor}{verdict.line}" if 0 < (verdict.line or 0) <= lines else ""

    def _add(self, block: Block, text: str, title: str) -> None:
        key, anchor = (block.file, block.cell), f"code{len(self.titled) + 1}-"
        self._anchors[key] = anchor, text.count("\n") + 1
        marked = {v.line for v in self._failures if v.line and self._block_of(v) == key}
        self.titled.append((title, code_listing(text, marked, anchor)))

    def _block_of(self, verdict: Verdict) -> tuple[str | None, int | None]:
        return verdict.file or self._first_file, verdict.cell
