"""Made-up microchips submissions: varied styles, and mistakes whose verdicts are known."""

import json
import random
import re
from typing import NamedTuple

from harness import require

PARAMETERS = {
    "sigmoid": "z",
    "mapfeature": "x1, x2, degree",
    "J_reg": "theta, x, y, lambdaa",
    "Gradient": "theta, x, y, lambdaa",
    "predict": "theta, x",
}
# A semicolon stands for a new line. The last style of each function is the one with loops.
STYLES = {
    "sigmoid": [
        "OUT = 1 / (1 + np.exp(-z))",
        "e = np.exp(-np.asarray(z)); OUT = 1.0 / (1.0 + e)",
        "OUT = np.reshape([1 / (1 + np.exp(-v)) for v in np.ravel(z)], np.shape(z))",
    ],
    "mapfeature": [
        "powers = [(i - j, j) for i in range(degree + 1) for j in range(i + 1)]; "
        "OUT = np.column_stack([x1**a * x2**b for a, b in powers])",
        "OUT = np.ones((len(x1), 1)); for i in range(1, degree + 1):;     for j in range(i + 1):; "
        "        OUT = np.c_[OUT, np.power(x1, i - j) * np.power(x2, j)]",
        "OUT = []; for a, b in zip(x1, x2):; "
        "    OUT.append([a ** (i - j) * b**j for i in range(degree + 1) for j in range(i + 1)])",
    ],
    "J_reg": [
        "m = len(y); h = sigmoid(x @ theta); OUT = -(y @ np.log(h) + (1 - y) @ np.log(1 - h)) / m; "
        "OUT += lambdaa / (2 * m) * np.sum(theta[1:] ** 2)",
        "m, n = x.shape; h = sigmoid(x.dot(theta)); loss = -y * np.log(h) - (1 - y) * np.log(1 - h)"
        "; OUT = loss.mean() + lambdaa * np.dot(theta[1:], theta[1:]) / (2 * m)",
        "m = len(y); OUT = lambdaa / (2 * m) * sum(t * t for t in theta[1:]); for i in range(m):; "
        "    h = sigmoid(sum(t * v for t, v in zip(theta, x[i]))); "
        "    OUT -= (y[i] * np.log(h) + (1 - y[i]) * np.log(1 - h)) / m",
    ],
    "Gradient": [
        "m = len(y); h = sigmoid(x @ theta); OUT = x.T @ (h - y) / m; "
        "OUT[1:] += lambdaa / m * theta[1:]",
        "m = y.size; h = sigmoid(np.dot(x, theta)); "
        "OUT = np.dot(h - y, x) / m + lambdaa / m * np.r_[0, theta[1:]]",
        "m, n = x.shape; h = sigmoid(x @ theta); OUT = lambdaa / m * np.r_[0, theta[1:]]; "
        "for j in range(n):;     for i in range(m):;         OUT[j] += (h[i] - y[i]) * x[i, j] / m",
    ],
    "predict": [
        "OUT = (sigmoid(x @ theta) >= 0.5).astype(int)",
        "OUT = np.where(sigmoid(x.dot(theta)) >= 0.5, 1, 0)",
        "OUT = [1 if sigmoid(row @ theta) >= 0.5 else 0 for row in x]",
    ],
}
# The function, and the edit that spoils it. The last two are mistakes that have no name.
MISTAKES = {
    "penalises-bias": ("J_reg", "theta[1:]", "theta"),
    "exponent-sign": ("sigmoid", "exp(-", "exp("),
    "degree-short": ("mapfeature", "degree + 1", "degree"),
    "inner-loop-short": ("mapfeature", "range(i + 1)", "range(max(i, 1))"),
    "penalty-scale": ("J_reg", "(2 * m)", "m"),
    "log-base": ("J_reg", "np.log(", "np.log10("),
    "penalty-missing": ("Gradient", "lambdaa / m", "0 / m"),
    "penalty-sign": ("Gradient", "lambdaa / m", "-lambdaa / m"),
    "threshold-at-zero": ("predict", ">= 0.5", ">= 0"),
    "labels-swapped": ("predict", ">= 0.5", "< 0.5"),
    "plus-label": ("J_reg", "(1 - y", "(1 + y"),
    "plus-power": ("mapfeature", "i - j", "i + j"),
}


class Student(NamedTuple):
    source: str
    statuses: dict[str, str]  # what each function deserves

    @property
    def is_right(self):
        return set(self.statuses.values()) == {"passed"}


def student(number, mistake=None, loops=False):
    """The number picks the styles and names a variable, so that no two are the same program."""
    pick, parts, statuses = random.Random(number), ["import numpy as np"], {}
    faulty, old, new = MISTAKES[mistake] if mistake else [None] * 3
    for name, styles in STYLES.items():
        body = (styles[-1] if loops else pick.choice(styles[:-1])) + "; return OUT"
        statuses[name] = "passed"
        if name == faulty:
            body, statuses[name] = body.replace(old, new), "failed"
        body = body.replace("; ", "\n    ").replace("OUT", f"result_{number}")
        parts.append(f"def {name}({PARAMETERS[name]}):\n    {body}")
    return Student("\n\n\n".join(parts) + "\n", statuses)


def make_class(size):
    """By id. Every other student is wrong, and the mistakes take turns."""
    mistakes = [each for mistake in MISTAKES for each in (None, mistake)]
    return {f"s{n:05}": student(n, mistakes[n % len(mistakes)]) for n in range(size)}


def hand_in(folder, students):
    folder.mkdir(exist_ok=True)
    for name, each in students.items():
        (folder / f"{name}.py").write_text(each.source)
    return folder


def notebook(cells):
    """A notebook's text. Each cell is a dict with at least its source."""
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [blank | {"id": f"cell{n}"} | cell for n, cell in enumerate(cells)]
    about = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": about, "cells": cells})


def check_report(report, each, mention=""):
    rows = dict(re.findall(r"^  (\w+) +([\w.]+) [\d. ]*/ \d", report, re.MULTILINE))
    right = each.statuses.items() <= rows.items() and (rows.get("Total") == "100") == each.is_right
    require(right and mention in report, f"expected {each.statuses} {mention}, got:\n{report}")


def check_class(out, students):
    """Check these students' marks and pages. Returns everyone's result document, by id."""
    with (out / "results.jsonl").open(encoding="utf-8") as lines:
        results = {result["student"]: result for result in map(json.loads, lines)}
    for name, each in students.items():
        rows = {row["name"]: row["status"] for row in results[name]["exercises"]}
        waiting = [row for row in results[name]["exercises"] if row["status"] == "pending"]
        unmarked = sum(row["max_score"] for row in waiting)
        full = results[name]["score"] + unmarked == results[name]["max_score"]
        right = each.statuses.items() <= rows.items() and full == each.is_right
        require(right, f"expected {each.statuses} for {name}, but grade gave {results[name]}")
        require((out / f"feedback/{name}.html").exists(), f"{name} has no page.")
    return results
