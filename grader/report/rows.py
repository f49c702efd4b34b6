"""The table of a report: what each row shows, and which rows fold away when there are many."""

from collections import Counter
from typing import NamedTuple

from grader.report.findings import NOT_RUN, Finding, reason
from grader.result import Verdict, tidy

# Up to this many rows, every one is shown.
_SHORT_TABLE = 20
# In a longer table, the rows shown for each status other than "passed".
_MOST_OF_A_STATUS = 8


class Row(NamedTuple):
    name: str
    # The verdict's status, or "marked" where a person gave the score.
    label: str
    points: str
    max_points: float
    remark: str


class Fold(NamedTuple):
    """One row that stands for many of the same label."""

    summary: Row
    rows: list[Row]


def label(verdict: Verdict) -> str:
    return "marked" if verdict.is_scored_by_hand else verdict.status


def passes(verdict: Verdict) -> bool:
    if verdict.is_scored_by_hand:
        return verdict.score >= verdict.max_score
    return verdict.status == "passed"


def points(verdict: Verdict) -> str:
    """A row's score. One that is not known is never shown as a zero."""
    is_unknown = verdict.status in ("error", "pending") and not verdict.score
    return "?" if is_unknown else str(tidy(verdict.score))


def table(verdicts: list[Verdict], lead: Finding | None) -> tuple[list[Row], list[Fold]]:
    """The rows to show, and those folded away. The `lead` finding has given its reason already."""
    said = {reason(lead.verdicts[0])} if lead else set()
    rows = []
    for verdict in verdicts:
        remark = _remark(verdict, is_new=reason(verdict) not in said)
        if verdict.status == "blank":
            said.add(reason(verdict))
        out_of = tidy(verdict.max_score)
        rows.append(Row(verdict.name, label(verdict), points(verdict), out_of, remark))
    if len(rows) <= _SHORT_TABLE:
        return rows, []
    return _folded(verdicts, rows)


def _remark(verdict: Verdict, is_new: bool) -> str:
    if verdict.score > verdict.max_score:
        return f"includes {tidy(verdict.score - verdict.max_score)} extra credit"
    if verdict.is_scored_by_hand:
        return "by hand"
    if verdict.status in NOT_RUN and is_new:
        return verdict.summary or verdict.message
    return verdict.summary or ""


def _folded(verdicts: list[Verdict], rows: list[Row]) -> tuple[list[Row], list[Fold]]:
    totals = Counter(row.label for row in rows)
    shown: list[Row] = []
    counts: Counter[str] = Counter()
    hidden: dict[str, list[tuple[Verdict, Row]]] = {}
    for verdict, row in zip(verdicts, rows, strict=True):
        room = 0 if row.label == "passed" else _MOST_OF_A_STATUS
        stands_out = verdict.by_hand or verdict.score > verdict.max_score
        # A fold for a single row would save nothing.
        if stands_out or counts[row.label] < room or totals[row.label] == room + 1:
            counts[row.label] += 1
            shown.append(row)
        else:
            hidden.setdefault(row.label, []).append((verdict, row))
    passed_last = sorted(hidden, key=lambda label: label == "passed")
    return shown, [_fold(hidden[label], counts[label] > 0) for label in passed_last]


def _fold(members: list[tuple[Verdict, Row]], after_others: bool) -> Fold:
    rows = [row for _, row in members]
    name = f"{len(rows)} more" if after_others else f"{len(rows)} checks"
    score = "?" if rows[0].points == "?" else str(tidy(sum(v.score for v, _ in members)))
    out_of = tidy(sum(verdict.max_score for verdict, _ in members))
    return Fold(Row(name, rows[0].label, score, out_of, ""), rows)
