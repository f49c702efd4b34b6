"""Race `grade` on a plain-Python exercise: one file against pytest, a class against Pedal's batch.

The exercise is task 1 of a checkout of github.com/githubhuyang/refactory, with the checks that
`grade new` writes. The peers get the same cases with their answers worked out. Pedal runs a class
unconfined and with no time limit, so attempts with an import or a `while` are left out for both.
"""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import fresh, median, options, require, run, table, timed, workspace
from refactory import build_assignment, build_class, task_folder
from rivals import install

CASES = """
import sys
from pathlib import Path
from grader.keys.store import open_assignment
from grader.values import decode
cases = open_assignment(Path(sys.argv[1])).key.exercises[0].cases
print([(case.inputs, decode(case.outcome.value)) for case in cases])
"""
FOR_PYTEST = """
import pytest
from work import search

@pytest.mark.parametrize(("inputs", "answer"), {cases})
def test_search(inputs, answer):
    assert search(*inputs) == answer
"""
FOR_PEDAL = """
from copy import copy
from pedal import MAIN_REPORT, call, gently, give_partial, run

def check():
    return all(sandbox.data["search"](x, copy(seq)) == answer for (x, seq), answer in {cases})

sandbox = run()
sandbox.data["check"] = check
if call("check") == True and sandbox.exception is None:
    give_partial(1)
else:
    gently("Wrong.")
"""


def one_file(args, hw, cases):
    folder, pytest = fresh(), install(args.venvs, "pytest") / "pytest"
    (folder / "work.py").write_text("def search(x, seq): return sum(item < x for item in seq)\n")
    (folder / "test_work.py").write_text(FOR_PYTEST.format(cases=cases))
    commands = [(args.grade, "work.py", "-a", hw), (pytest, "-q", "-p", "no:cacheprovider")]
    turns = [
        [timed(lambda command=command: run(*command, cwd=folder))[0] for command in commands]
        for _ in range(1 + 4 * args.repeats)
    ]
    return [median(times) for times in zip(*turns[1:], strict=True)]


def grade_class(grade, hw, folder, *more):
    """The time, and who got full marks."""
    out = fresh()
    taken, _ = timed(lambda: run(grade, folder, "-a", hw, "--out", out, *more))
    results = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    return taken, {each["student"] for each in results if each["score"] == each["max_score"]}


def pedal_class(pedal, checks, folder):
    """It has no parallel mode, so each core gets half of the class."""
    halves, files = [fresh(), fresh()], sorted(folder.iterdir())
    for number, file in enumerate(files):
        (halves[number % 2] / file.name).write_bytes(file.read_bytes())

    def grade(half):
        return run(pedal, "grade", checks, half, "--skip_tifa", "--skip_run")

    with ThreadPoolExecutor(2) as pool:
        taken, outputs = timed(lambda: "".join(pool.map(grade, halves)))
    return taken, set(re.findall(r"(?m)/(\w+)\.py, Unknown User, .*?\b1(?:\.0)?$", outputs))


def whole_class(args, hw, cases, task):
    folder, checks = fresh() / "class", fresh() / "checks.py"
    build_class(task, folder)
    for file in folder.iterdir():
        if re.search(rb"\b(import|while)\b", file.read_bytes()):
            file.unlink()
    checks.write_text(FOR_PEDAL.format(cases=cases))
    pedal, turns = install(args.venvs, "pedal") / "pedal", []
    for _ in range(args.repeats):
        ours, passed = grade_class(args.grade, hw, folder, "--no-explain")
        theirs, also_passed = pedal_class(pedal, checks, folder)
        # Pedal's check does not notice a changed argument, or True given for 1.
        require(passed <= also_passed, f"only we pass {sorted(passed - also_passed)[:5]}")
        require(len(passed) > 0.95 * len(also_passed), "we fail what Pedal passes")
        turns.append((ours, theirs))
    ours, theirs = map(median, zip(*turns, strict=True))
    return len(os.listdir(folder)), ours, grade_class(args.grade, hw, folder)[0], theirs


def row(title, ours, peer, theirs):
    return title, *ours, peer, *theirs, ours.wall / theirs.wall


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("checkout", type=os.path.abspath)
    parser.add_argument("--venvs", type=os.path.abspath, required=True, help="made if missing")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with workspace() as home:
        task, hw = task_folder(args.checkout, 1), home / "hw"
        build_assignment(args.grade, task, hw)
        cases = run(Path(args.grade).with_name("python"), "-c", CASES, hw).strip()
        alone, pytest = one_file(args, hw, cases)
        size, marked, explained, pedal = whole_class(args, hw, cases, task)
    header = ["work", "grade, s", "CPU", "peer", "its s", "CPU", "ratio"]
    rows = [
        row("one file", alone, "pytest", pytest),
        row(f"a class of {size}, --no-explain", marked, "Pedal", pedal),
        row("the same by default, once", explained, "Pedal", pedal),
    ]
    table(header, rows)
