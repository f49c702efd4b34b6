"""What a result means while some of its rows wait for a person."""

from grader.result import HandMark, Result, Verdict


def with_written_question(automatic_score, **fields):
    rows = [Verdict("mean", "passed", automatic_score, 10), Verdict("why", "pending", 0, 5)]
    return Result(
        assignment="a", student="s", score=automatic_score, max_score=15, exercises=rows, **fields
    )


def test_a_pending_row_counts_neither_for_nor_against_the_exit_status():
    assert with_written_question(10).exit_status(100) == 0
    assert with_written_question(9).exit_status(100) == 1
    assert with_written_question(9).exit_status(90) == 0


def test_a_total_is_not_complete_until_a_person_has_marked_the_row_or_the_total():
    assert not with_written_question(10).is_complete
    assert not with_written_question(10, by_hand=HandMark(comment="See me.")).is_complete
    assert with_written_question(10, by_hand=HandMark(score=10)).is_complete
