"""The six checks that every peer runs, for a point each. `work` maps names to a student's code.

Like `grade`, the peers get their cases and right answers ready made: running this file stores them.
With PLAIN set, the checks are as people usually write them: they ask the reference for each answer,
and training imports scipy first.
"""

import os
import pickle
from pathlib import Path

import numpy as np
import solution

PLAIN = "PLAIN" in os.environ
HERE = Path(__file__).parent
FUNCTIONS = ["sigmoid", "mapfeature", "J_reg", "Gradient", "predict"]
NAMES = [*FUNCTIONS, "training"]


def agree(function, arguments, expected):
    got = function(*(each.copy() if isinstance(each, np.ndarray) else each for each in arguments))
    same = np.shape(got) == np.shape(expected) and np.allclose(got, expected)
    assert same, f"expected {expected}, got {got}"


def train(work, x1, x2, y):
    x = work["mapfeature"](x1, x2, 6)
    theta = np.zeros(x.shape[1])
    if not PLAIN:
        work["J_reg"](theta, x, y, 1)  # a blank function ends the check before scipy is paid for
    from scipy.optimize import fmin_ncg

    theta = fmin_ncg(work["J_reg"], theta, work["Gradient"], args=(x, y, 1), maxiter=400, disp=0)
    return np.sum(work["predict"](theta, x) == y)


def check(name, work, kinds=("fixed", "random")):
    if name == "training":
        correct = train(work, *KEY["chips"])
        assert abs(correct - KEY["correct"]) <= 2, f"{correct} chips are classified correctly"
        return
    for kind in kinds:
        for arguments, expected in KEY[kind, name]:
            agree(work[name], arguments, vars(solution)[name](*arguments) if PLAIN else expected)


def arguments_for(name, theta, x, y, lambdaa):
    others = {"sigmoid": [5 * x], "mapfeature": [*x.T[:2], len(theta) - 1], "predict": [theta, x]}
    return others.get(name, [theta, x, y, lambdaa])


def make_key(reference):
    chips = x1, x2, y = np.loadtxt(HERE / "microchips.csv", delimiter=",").T
    x, rng = reference["mapfeature"](x1, x2, 6), np.random.default_rng(0)
    fixed = [(np.zeros(28), x, y, 1), (np.ones(28), x, y, 10)]
    special = {"sigmoid": [[0], [np.arange(-2, 3)]], "mapfeature": [[x1, x2, 6]]}
    special["predict"] = [[np.cos(range(28)), x]]
    drawn = [
        (rng.uniform(-1, 1, n), rng.uniform(-2, 2, (m, n)), rng.choice([0.0, 1.0], m), m / 2)
        for m, n in rng.integers([1, 2], [7, 6], (100, 2)).tolist()  # the sizes that grade draws
    ]
    key = {"chips": chips, "correct": train(reference, *chips)}
    for name in FUNCTIONS:
        cases = {"fixed": special.get(name, fixed)}
        cases["random"] = [arguments_for(name, *each) for each in drawn]
        for kind, calls in cases.items():
            key[kind, name] = [(call, reference[name](*call)) for call in calls]
    return key


if __name__ == "__main__":
    (HERE / "key.pickle").write_bytes(pickle.dumps(make_key(vars(solution))))
else:
    KEY = pickle.loads((HERE / "key.pickle").read_bytes())
