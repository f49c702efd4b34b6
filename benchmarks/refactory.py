"""How fair and how strict are the checks that `grade new` writes, when nobody edits them?

CHECKOUT is a copy of github.com/githubhuyang/refactory with its data.zip unpacked: five tasks, each
with a reference, the course's examples, and students' attempts labelled correct or wrong. The
examples become doctests of the reference. The course also labels a call of sort or sorted wrong,
which no example can show, so accepted attempts with one are counted apart.
"""

import ast
import json
import os
import re
import textwrap
from collections import Counter
from pathlib import Path

from harness import options, run, table, workspace

LABELS = ("correct", "wrong")


def task_folder(checkout, task):
    return Path(checkout, "data", f"question_{task}")


def given_code(task):
    """The imports and data that the course put above every attempt."""
    path = task / "code" / "global.py"
    return path.read_text("utf-8").strip() + "\n\n" if path.exists() else ""


def solution_with_doctests(task):
    examples = []
    for call in sorted((task / "ans").glob("input_*.txt")):
        answer = call.with_name(call.name.replace("input", "output"))
        lines = call.read_text("utf-8").strip().splitlines()
        examples += [*(f">>> {line}" for line in lines), answer.read_text("utf-8").strip()]
    reference = (task / "code" / "reference" / "reference.py").read_text("utf-8")
    docstring = 'r"""\n' + "\n".join(examples) + '\n"""\n\n'
    source = docstring + given_code(task) + textwrap.dedent(reference).strip() + "\n"
    ast.parse(source)
    return source


def build_assignment(grade, task, folder):
    """Runs `grade new`, and returns what it said."""
    folder.mkdir(parents=True)
    (folder / "solution.py").write_text(solution_with_doctests(task), "utf-8")
    return run(grade, "new", folder, "--from", folder / "solution.py")


def build_class(task, folder, every=1):
    """A file for each attempt, whose name starts with its label."""
    folder.mkdir(parents=True)
    for label in LABELS:
        for attempt in sorted((task / "code" / label).glob("*.py"))[::every]:
            text = given_code(task).encode() + attempt.read_bytes()
            (folder / f"{label}_{attempt.stem.partition('_')[2]}.py").write_bytes(text)


def measure(grade, task, folder, every):
    """Counts by label and by whether the attempt got full marks."""
    said = build_assignment(grade, task, folder / "hw")
    build_class(task, folder / "class", every)
    out = folder / "out"
    said += run(grade, folder / "class", "-a", folder / "hw", "--out", out, "--no-explain")
    (folder / "output.txt").write_text(said, "utf-8")
    results = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    counts = Counter()
    for result in results:
        label, accepted = (
            result["student"].partition("_")[0],
            result["score"] == result["max_score"],
        )
        source = (folder / "class" / f"{result['student']}.py").read_bytes()
        sorts = label == "wrong" and accepted and re.search(rb"\.sort\(|\bsorted\(", source)
        counts["sorts" if sorts else (label, accepted)] += 1
    return counts


def row(name, counts):
    def share(label, accepted):
        total = counts[label, True] + counts[label, False]
        return f"{counts[label, accepted]} of {total} ({counts[label, accepted] / total:.1%})"

    return [name, share("correct", False), share("wrong", True), counts["sorts"]]


def task_options(description):
    parser = options(description)
    parser.add_argument("checkout", type=os.path.abspath)
    parser.add_argument("--tasks", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth attempt")
    parser.add_argument("--keep", type=os.path.abspath, metavar="FOLDER", help="work here")
    return parser


def main():
    given = task_options(__doc__).parse_args()
    with workspace() as temporary:
        counts = {
            f"task {number}": measure(
                given.grade,
                task_folder(given.checkout, number),
                Path(given.keep or temporary, f"q{number}"),
                given.every,
            )
            for number in given.tasks
        }
    counts["all"] = sum(counts.values(), Counter())
    table(
        ["", "correct, rejected", "wrong, accepted", "set aside"],
        [row(*each) for each in counts.items()],
    )


if __name__ == "__main__":
    main()
