"""How each peer is installed, set up, run and read. The checks that they run are in peers/."""

import json
import os
import re
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from harness import ROOT, fresh, require, run, start, timed
from students import PARAMETERS, hand_in, notebook, student

CHECKS = [*PARAMETERS, "training"]


def install(venvs, name, *beside):
    """Into a virtual environment of its own, whose folder of commands is returned."""
    commands = Path(venvs, name, "bin")
    if not commands.exists():
        run(sys.executable, "-m", "venv", commands.parent)
    run(commands / "python", "-m", "pip", "install", "-q", name, *beside)
    return commands


class Peer:
    """By default, a process for each student, in a folder that holds `submission.py`."""

    is_batch = False
    beside = ()  # more packages to install

    def __init__(self, venvs):
        same = [f"{package}=={version(package)}" for package in ("numpy", "scipy")]
        self.bin, self.kit = install(Path(venvs, "chips"), self.name, *self.beside, *same), fresh()
        ask = f"from importlib.metadata import version; print(version({self.name!r}))"
        self.version = run(self.bin / "python", "-c", ask).strip()
        shutil.copytree(ROOT / "benchmarks/peers", self.kit, dirs_exist_ok=True)
        shutil.copy(ROOT / "reference/microchips/solution.py", self.kit)
        shutil.copy(ROOT / "data/microchips.csv", self.kit)
        self.env = os.environ | {"HOME": str(fresh()), "PYTHONPATH": str(self.kit)}
        self.env["PATH"] = f"{self.bin}:{os.environ['PATH']}"
        run("python", "chips.py", cwd=self.kit, env=self.env)
        self.set_up()

    def set_up(self):
        """What an instructor does once, which is not timed."""

    def stage(self, folder, students):
        """Hand the work in. Returns the command that grades it."""
        [each] = students.values()
        hand_in(folder, {"submission": each})
        return self.command

    def time(self, students):
        """Grade these students on two cores, and check their marks."""
        everyone = list(students.items())
        count = min(2, len(everyone)) if self.is_batch else len(everyone)
        size = -(-len(everyone) // count)
        groups = [dict(everyone[at : at + size]) for at in range(0, len(everyone), size)]
        folders = [fresh() for _ in groups]
        commands = list(map(self.stage, folders, groups))

        def grade(folder, command):
            return start(*command.split(), cwd=folder, env=self.env).communicate()[0]

        with ThreadPoolExecutor(2) as pool:
            taken, outputs = timed(lambda: list(pool.map(grade, folders, commands)))
        for group, folder, output in zip(groups, folders, outputs, strict=True):
            for name, each in group.items():
                points = self.points(name, folder, output)
                right = points == len(CHECKS) if each.is_right else 0 < points < len(CHECKS)
                require(right, f"{self.name} gave {points} to {each.statuses}:\n{output}")
        return taken


class Otter(Peer):
    name, beside = "otter-grader", ("ipykernel",)

    def set_up(self):
        (self.kit / "tests").mkdir()
        shutil.copy(self.kit / "for_otter.py", self.kit / "tests/microchips.py")
        self.command = f"otter check submission.py --tests-path {self.kit}/tests"

    def points(self, name, folder, output):
        return len(CHECKS) if "All tests passed" in output else output.count("✅")


class Nbgrader(Peer):
    """It has no parallel mode, so each half of a class is a course of its own."""

    name, is_batch = "nbgrader", True

    def set_up(self):
        self.course = fresh()
        (self.course / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'course'")
        self.write(self.course / "source", student(0))
        run("nbgrader", "generate_assignment", "chips", cwd=self.course, env=self.env)

    def write(self, folder, each):
        def cell(source, name, **kind):
            about = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
            return {"source": source, "metadata": {"nbgrader": about | kind | {"grade_id": name}}}

        test = "import chips\nchips.check({!r}, globals())".format
        cells = [cell(test(name), name, grade=True, locked=True, points=1) for name in CHECKS]
        (folder / "chips").mkdir(parents=True)
        text = notebook([cell(each.source, "answer", solution=True), *cells])
        (folder / "chips/chips.ipynb").write_text(text)

    def stage(self, folder, students):
        shutil.copytree(self.course, folder, dirs_exist_ok=True)
        for name, each in students.items():
            self.write(folder / "submitted" / name, each)
        alone = f"nbgrader validate submitted/{name}/chips/chips.ipynb"
        return alone if len(students) == 1 else "nbgrader autograde chips"

    def points(self, name, folder, output):
        if not (folder / "autograded").exists():
            failed = re.search(r"FAILED ON (\d+) CELL", output)
            return len(CHECKS) - int(failed[1]) if failed else len(CHECKS) * ("Success" in output)
        query = """SELECT total(auto_score) FROM grade
            JOIN submitted_notebook AS n ON n.id = grade.notebook_id
            JOIN submitted_assignment AS a ON a.id = n.assignment_id WHERE student_id = ?"""
        with closing(sqlite3.connect(folder / "gradebook.db")) as gradebook:
            return gradebook.execute(query, [name]).fetchone()[0]


class Check50(Peer):
    name = "check50"

    def set_up(self):
        (self.kit / ".cs50.yaml").write_text("check50: {checks: for_check50.py}")
        self.command = f"check50 --dev {self.kit} --output json --output-file marks.json"

    def points(self, name, folder, output):
        marks = json.loads((folder / "marks.json").read_text())
        return sum(bool(check["passed"]) for check in marks.get("results", []))


class Pedal(Peer):
    """Without its static analysis and its time limit, both of which cost time."""

    name, is_batch = "pedal", True

    def stage(self, folder, students):
        hand_in(folder / "class", students)
        return f"pedal grade {self.kit}/for_pedal.py {folder}/class --skip_tifa --skip_run"

    def points(self, name, folder, output):
        score = re.search(rf"{name}\.py, .*?([\d.]+)$", output, re.MULTILINE)
        return round(len(CHECKS) * float(score[1])) if score else 0


class Gradescope(Peer):
    name, command = "gradescope-utils", "python -m for_gradescope"

    def points(self, name, folder, output):
        return output.count('"status": "passed"')


class Pytest(Peer):
    name, beside = "pytest", ("hypothesis",)
    command = "python -m pytest --pyargs for_pytest -q -rp --tb=line -p no:cacheprovider"

    def points(self, name, folder, output):
        return output.count("\nPASSED ")


PEERS = {peer.name: peer for peer in (Otter, Nbgrader, Check50, Pedal, Gradescope, Pytest)}
