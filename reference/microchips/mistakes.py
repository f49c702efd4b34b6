"""Mistakes that students make, each as edits of solution.py. `k` is any positive constant.

The grader finds two edits made at once by itself, as it does the mistakes that any assignment
has: a negated result, a sum for a mean, transposed or reordered columns, and so on.
"""

import numpy as np
from solution import mapfeature

from grader import mistake

BOTH = "J_reg Gradient"
LOGS = "-np.logaddexp(0, -z), -np.logaddexp(0, z)"
TERMS = "y * log_h + (1 - y) * log_not_h"

mistake(
    "sigmoid",
    "exponent-sign",
    "Your sigmoid falls as z grows, but it should rise. Check the sign in the exponent.",
    {"-z": "z"},
    credit=0.5,
)
mistake(
    "sigmoid",
    "missing-one",
    "Your denominator is only the exponential, so the result can pass 1. A term is missing there.",
    {"1 + ": ""},
    credit=0.5,
)
mistake(
    "sigmoid",
    "missing-parentheses",
    "Python divides before it adds, so only a part of your denominator is below the line. "
    "Check the parentheses.",
    {"(1 + ": "1 + ("},
    when=r"/ 1(\.0)? \+|divide",
    credit=0.5,
)

mistake(
    "mapfeature",
    "bias-missing",
    "The first column, all ones, is missing. theta[0] needs it.",
    {"[np.ones(len(x1))]": "[]"},
    credit=0.75,
)
mistake(
    "mapfeature",
    "bias-not-ones",
    "Your first column is all zeros, and it should be all ones.",
    {"np.ones": "np.zeros"},
    credit=0.75,
)
mistake(
    "mapfeature",
    "degree-short",
    "Your features stop one degree early. Remember that range(a, b) stops before b.",
    {"degree + 1": "degree"},
    credit=0.75,
)
mistake(
    "mapfeature",
    "inner-loop-short",
    "Each degree lacks its last column, the pure power of x2. j must reach i itself.",
    {"range(i + 1)": "range(i)"},
    credit=0.75,
)
mistake(
    "mapfeature",
    "fixed-degree",
    "You get the same columns whatever `degree` is. Use the argument, not a fixed number.",
    *({"degree + 1": f"{fixed} + 1"} for fixed in (2, 3, 4, 6)),
    credit=0.75,
)
mistake(
    "mapfeature",
    "cross-terms-missing",
    "You have only the pure powers of x1 and of x2. Products such as x1 * x2 are missing.",
    {"range(i + 1)": "(0, i)"},
    credit=0.25,
)


@mistake("mapfeature", "cross-terms-missing", "You have only the pure powers of x1 and of x2.")
def powers_of_each_in_turn(x1, x2, degree):
    powers = range(1, degree + 1)
    return np.column_stack([x1**0, *(x1**i for i in powers), *(x2**i for i in powers)])


for filler in (0, 1):  # an array made at full width keeps its filling where the loop stops short

    @mistake("mapfeature", "degree-short", "Your features stop one degree early.")
    def last_degree_unfilled(x1, x2, degree, filler=filler):
        features = mapfeature(x1, x2, degree)
        features[:, -degree - 1 :] = filler
        return features

    @mistake("mapfeature", "inner-loop-short", "Each degree lacks its last column.")
    def last_columns_unfilled(x1, x2, degree, filler=filler):
        pure = [i * (i + 3) // 2 for i in range(1, degree + 1)]
        features = np.delete(mapfeature(x1, x2, degree), pure, axis=1)
        return np.pad(features, [(0, 0), (0, degree)], constant_values=filler)


mistake(
    BOTH,
    "penalises-bias",
    "Your penalty includes theta[0]. The bias term is not regularised.",
    {"[1:]": "[0:]"},
    credit=0.75,
)
mistake(
    BOTH,
    "penalty-missing",
    "Your answer is the same for every lambdaa: the penalty never reaches the result.",
    {" + penalty": ""},
    credit=0.5,
)
mistake(
    BOTH,
    "penalty-scale",
    "Your penalty has the right form but the wrong size. Check what multiplies it, and mind "
    "that a / 2 * m means (a / 2) * m.",
    *(
        {scale: f"lambdaa * k * m**{power}"}
        for scale in ("lambdaa / (2 * m)", "lambdaa / m")
        for power in (-1, 0, 1, -2)
    ),
    credit=0.75,
)
mistake(
    "J_reg",
    "penalty-not-squared",
    "Your penalty does not add up the squares of the weights. Square each one, then sum.",
    {" ** 2)": ")"},
    {" ** 2)": ".__abs__())"},
    {" ** 2)": " ** 2) ** 0.5"},
    {" ** 2)": " * 2)"},
    credit=0.5,
)
mistake(
    BOTH,
    "penalty-wrong-slice",
    "You penalise the wrong elements of theta. All but the first belong in the penalty, and "
    "Python counts from 0.",
    *({"[1:]": wrong} for wrong in ("[2:]", "[:-1]", "[1:-1]", "[:1]", "[1:2]")),
    {"m * theta[1:]": "m * theta[:-1]"},
    {"[1:]": "[np.arange(len(theta)) != 1]"},
    credit=0.75,
)
mistake(
    BOTH,
    "penalty-sign",
    "Your penalty is subtracted, so it rewards large weights. Does a minus sign reach too far?",
    {" + penalty": " - penalty"},
    credit=0.75,
)
mistake(
    BOTH,
    "fixed-lambda",
    "Your penalty has the same strength whatever lambdaa is. Use the argument, not a number.",
    {"lambdaa / ": "k / "},
    credit=0.75,
)
mistake(
    "Gradient",
    "cost-penalty-in-gradient",
    "You add the cost's penalty, with its squares. The gradient needs that penalty's derivative.",
    {"m * theta[1:]": "m * k * np.sum(theta[1:] ** 2)"},
    {"m * theta[1:]": "m * k * theta[1:] ** 2"},
    {"penalty[1:] = lambdaa / m * theta[1:]": "penalty += k * lambdaa / m * sum(theta[1:] ** 2)"},
    credit=0.5,
)
mistake(
    BOTH,
    "sigmoid-missing",
    "You use the raw score x @ theta as h. It has to become a probability first.",
    {LOGS: "np.log(z), np.log(1 - z)"},
    {"sigmoid(x @ theta)": "x @ theta"},
    credit=0.25,
)
mistake(
    "J_reg",
    "log-missing",
    "You add up the probabilities themselves. The cost needs their logarithms.",
    {LOGS: "sigmoid(z), sigmoid(-z)"},
    credit=0.25,
)
mistake(
    BOTH,
    "log-base",
    "Your logarithm has base 2 or 10. The cost uses the natural logarithm.",
    *(
        {f"{name} = ": f"{name} = 1 / np.log({base}) * "}
        for name in ("loss", "slope")
        for base in (2, 10)
    ),
    credit=0.75,
)
mistake(
    "J_reg",
    "epsilon-too-large",
    "The small number that you add inside the log is large enough to change the "
    "cost. Leave it out, or keep it at 1e-8 or less.",
    *(
        {LOGS: f"np.log(sigmoid(z) + 1e-{digits}), np.log(sigmoid(-z) + 1e-{digits})"}
        for digits in (2, 3, 4, 5, 6, 7)
    ),
    credit=0.9,
)
mistake(
    BOTH,
    "term-missing",
    "Only the chips with one of the two labels count in your answer. The loss has a term for "
    "y = 1 and a term for y = 0.",
    {" + (1 - y) * log_not_h": ""},
    {"y * log_h + ": ""},
    {"(h - y)": "(y * (h - 1))"},
    {"(h - y)": "((1 - y) * h)"},
    credit=0.5,
)
mistake(
    BOTH,
    "squared-error",
    "This comes from the squared error of linear regression. Logistic regression uses log loss.",
    *({TERMS: f"-{factor} * (sigmoid(z) - y) ** 2"} for factor in (0.5, 1)),
    *({"(h - y)": f"({factor} * (h - y) * h * (1 - h))"} for factor in (1, 2)),
    credit=0.25,
)
mistake(
    BOTH,
    "labels-swapped",
    "Your answer would be right if every label were flipped. Check where y and 1 - y stand.",
    {"m = len(y)": "m, y = len(y), 1 - y"},
    credit=0.5,
)
mistake(
    BOTH,
    "sign-flipped",
    "The part that comes from the data has the wrong sign, while the penalty's is right.",
    {"loss = ": "loss = -"},
    {"slope = ": "slope = -"},
    credit=0.75,
)
mistake(
    BOTH,
    "sum-not-mean",
    "The part that comes from the data is a sum over the chips, and it should be their mean.",
    {") / m\n": ")\n"},
    credit=0.75,
)
mistake(
    BOTH,
    "wrong-count",
    "You divide by the wrong count. m is the number of chips: the rows of x.",
    {") / m\n": ") / (m - 1)\n"},
    {") / m\n": ") / len(theta)\n"},
    *({"lambdaa / ": f"lambdaa * m / {count} / "} for count in ("len(theta)", "np.float64(m - 1)")),
    credit=0.75,
)

mistake(
    "predict",
    "labels-swapped",
    "Every label is the opposite of the right one. Check which side of 0.5 gives a 1.",
    {" > ": " < "},
    credit=0.5,
)
mistake(
    "predict",
    "returns-probabilities",
    "You return the probabilities. Turn each one into a label, 0 or 1.",
    {"(h > 0.5).astype(int)": "h"},
    credit=0.5,
)
mistake(
    "predict",
    "threshold-on-score",
    "You compare the raw score x @ theta with 0.5. That threshold is for the probability.",
    {"sigmoid(x @ theta)": "x @ theta"},
    credit=0.5,
)
mistake(
    "predict",
    "threshold-at-zero",
    "Every label is 1. A probability is always above 0, so check your threshold.",
    {"0.5": "0"},
    when=r"[<>=,(] ?0(\.0)?\b(?!\.)|\b0(\.0)? [<>]",
    credit=0.5,
)
mistake(
    "predict",
    "truncates",
    "Every label is 0. Turning a probability into an int always rounds it down.",
    {"(h > 0.5)": "h"},
    when=r"int|floor|trunc|fix|//|astype|dtype",
    unless=r"[<>]|==|greater|less",
    credit=0.5,
)

# The shares for mistakes that the grader finds by itself.
EVERY = "sigmoid mapfeature J_reg Gradient predict"
for found in ("sign-flipped", "sum-not-mean", "wrong-count", "transposed", "mutates-input"):
    mistake(EVERY, found, credit=0.75)
for found in ("scalar-only", "array-only", "duplicate-columns", "column-order"):
    mistake(EVERY, found, credit=0.5)
