"""Grade a class on the torch example, and race pytest with a process for each student."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import ROOT, fresh, options, require, run, table, timed, workspace

ASSIGNMENT = ROOT / "examples/torch/network"
# What one student in four gets wrong.
MISTAKES = [("dim=1", "dim=0"), ("torch.relu", "torch.tanh")]
TESTS = """
import pytest, torch
import reference, work

@pytest.mark.parametrize("seed", range(30))
def test_log_softmax(seed):
    torch.manual_seed(seed)
    scores = torch.randn(1 + seed % 6, 2 + seed % 5, requires_grad=True)
    got, want = work.log_softmax(scores), reference.log_softmax(scores)
    torch.testing.assert_close(got, want)
    weights = torch.rand_like(want)
    torch.testing.assert_close(*(torch.autograd.grad(y, scores, weights) for y in (got, want)))

@pytest.mark.parametrize("seed", range(30))
def test_network(seed):
    torch.manual_seed(seed)
    models = [each.Network(1 + seed % 6, 4, 3) for each in (work, reference)]
    models[0].load_state_dict(models[1].state_dict())
    x = torch.randn(5, 1 + seed % 6)
    outputs = [model(x) for model in models]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.sum(), list(m.parameters())) for y, m in zip(outputs, models))
    )
"""


def build_class(count):
    """No two have the same syntax tree, so that each has to be run."""
    folder, solution = fresh(), (ASSIGNMENT / "solution.py").read_text()
    for number in range(count):
        source = solution.replace(*MISTAKES[number // 4 % 2]) if number % 4 == 3 else solution
        source = source.replace("scores", f"scores{number}").replace("hidden", f"hidden{number}")
        (folder / f"s{number:04}").mkdir()
        (folder / f"s{number:04}/work.py").write_text(source)
    return folder


def with_grade(grade, folder, *more):
    out = fresh()
    run(grade, folder, "-a", ASSIGNMENT, "--out", out, *more, statuses=(0, 1))
    results = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    return {result["student"]: result["score"] == result["max_score"] for result in results}


def with_pytest(students):
    def passes(student):
        folder = fresh()
        (folder / "work.py").write_bytes((student / "work.py").read_bytes())
        (folder / "reference.py").write_bytes((ASSIGNMENT / "solution.py").read_bytes())
        (folder / "test_work.py").write_text(TESTS)
        command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "--disable-plugin-autoload"]
        return "failed" not in run(*command, cwd=folder, statuses=(0, 1))

    with ThreadPoolExecutor(2) as pool:
        return dict(zip((each.name for each in students), pool.map(passes, students), strict=True))


def main():
    parser = options(__doc__)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--sample", type=int, default=8, help="how many pytest is timed on")
    args = parser.parse_args()
    with workspace():
        folder = build_class(args.students)
        with_grade(args.grade, build_class(2), "--no-explain")  # builds the key
        peer, wanted = timed(partial(with_pytest, sorted(folder.iterdir())[: args.sample]))
        wall, cpu = (each * args.students / args.sample for each in peer)
        rows = [("pytest, scaled up from its sample", wall, cpu, 1.0, 1.0)]
        for more in (["--no-explain"], []):
            ours, marks = timed(partial(with_grade, args.grade, folder, *more))
            require(wanted.items() <= marks.items(), "the marks differ.")
            require(sum(marks.values()) == args.students - args.students // 4, "a mark is wrong.")
            rows.append((" ".join(["grade", *more]), *ours, ours.wall / wall, ours.cpu / cpu))
        table([f"{args.students} students", "wall, s", "CPU, s", "wall ratio", "CPU ratio"], rows)


if __name__ == "__main__":
    main()
