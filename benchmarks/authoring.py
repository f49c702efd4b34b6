"""Time an author's loop for each kind of work, at a usual size and at ten times that.

A kind is a function from a size to an author's files. The first is the solution, which is also
handed in as a student's work, and must get full marks.
"""

import json

from harness import fresh, options, require, run, table, timed, workspace
from students import notebook

STEPS = ["`new`", "first key", "grade again", "after an edit", "`verify`"]


def numbered(text, size):
    return "\n".join(text.format(n=n) for n in range(2, size + 2))


def functions(size):
    text = "def scale_{n}(values: list[int], shift: int) -> list[int]:\n"
    text += "    return [{n} * each + shift for each in values]\n"
    return {"work.py": numbered(text, size)}


def classes(size):
    start = "class Counter:\n    def __init__(self):\n        self.total = 0\n"
    method = "    def add_{n}(self, amount: int) -> int:\n"
    method += "        self.total += {n} * amount\n        return self.total\n"
    return {"work.py": start + numbered(method, size)}


def program(size):
    return {"work.py": 'number = int(input("Number: "))\n' + numbered("print({n} * number)", size)}


def variables(size):
    cells = [{"source": f"total_{n} = sum(range({n} + 5))"} for n in range(size)]
    return {"work.ipynb": notebook(cells)}


def test_file(size):
    tests = numbered("def test_{n}():\n    assert double({n}) == 2 * {n}\n", size)
    tests = f"from work import double\n{tests}"
    return {"work.py": "def double(x):\n    return 2 * x\n", "test_work.py": tests}


def otter_notebook(size):
    cells = []
    for n in range(size):
        cells += [
            {"cell_type": "raw", "source": f"# BEGIN QUESTION\nname: q{n}"},
            {"cell_type": "raw", "source": "# BEGIN SOLUTION"},
            {"source": f"def add_{n}(x):\n    return x + {n} # SOLUTION"},
            {"cell_type": "raw", "source": "# END SOLUTION"},
            {"cell_type": "raw", "source": "# BEGIN TESTS"},
            {"source": f"assert add_{n}(1) == {n + 1}"},
            {"cell_type": "raw", "source": "# END TESTS"},
            {"cell_type": "raw", "source": "# END QUESTION"},
        ]
    return {"work.ipynb": notebook(cells)}


# With the usual number of functions, methods, lines, variables, tests and questions.
KINDS = {functions: 3, classes: 3, program: 10, variables: 10, test_file: 20, otter_notebook: 10}


def loop(grade, files):
    """The CPU seconds of each of the STEPS."""
    folder = fresh()
    for name, text in files.items():
        (folder / name).write_text(text)
    work, *tests = (folder / name for name in files)
    hw = folder / "hw"

    def cpu(*words, **more):
        taken, output = timed(lambda: run(grade, *words, **more))
        if "--json" in words:
            result = json.loads(output)
            require(result["score"] == result["max_score"] > 0, f"the solution fails:\n{output}")
        return taken.cpu

    yield cpu("new", hw, "--from", work, *(["--tests", *tests] if tests else []))
    grading = work, "-a", hw, "--json"
    yield cpu(*grading, "--seed", "1")  # `new` may have built the key of the usual seed
    yield cpu(*grading, "--seed", "1")
    with (hw / "checks.py").open("a") as checks:
        checks.write("\nEDITED = True\n")
    yield cpu(*grading)
    yield cpu("verify", hw, statuses=(0, 1))  # it may find these checks weak


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in KINDS}
    parser = options(__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=kinds, default=list(kinds))
    args = parser.parse_args()
    with workspace():
        rows = (
            [kind.__name__.replace("_", " "), size, *loop(args.grade, kind(size))]
            for kind in map(kinds.get, args.only)
            for size in (KINDS[kind], 10 * KINDS[kind])
        )
        table(["CPU seconds", "size", *STEPS], rows)
