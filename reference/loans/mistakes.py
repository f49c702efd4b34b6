"""Mistakes that students make, each as edits of solution.py. `k` is any positive constant."""

from grader import mistake

STEP = "theta = gradient_descent(y_pred, y_label, x, learning_rate, theta)"
PREDICTION = "y_pred = calc_pred_func(theta, x)"
UNGROUPED = r"/ 1(\.0)? \+"
LOOP = "    for _ in range("

mistake(
    "calc_sigmoid",
    "exponent-sign",
    "Your sigmoid falls as z grows, but it should rise. Check the sign in the exponent.",
    {"-z": "z"},
    credit=0.5,
)
mistake(
    "calc_sigmoid",
    "missing-one",
    "Your denominator is only the exponential. A term is missing there.",
    {"1 + ": ""},
    credit=0.5,
)
mistake(
    "calc_sigmoid",
    "missing-parentheses",
    "Every answer is 1 or more before the clip. Python divides before it adds, so check the "
    "parentheses around your denominator.",
    {"(1 + ": "1 + ("},
    when=UNGROUPED,
    credit=0.5,
)
mistake(
    "calc_sigmoid calc_pred_func",
    "clip-missing",
    "Your probabilities can get closer to 0 or 1 than the limits allow. Clip them at both ends.",
    {"0.0001, 0.9999": "None, np.inf"},
    {"0.0001,": "None,"},
    {"0.9999": "None"},
    {"calc_sigmoid(x @ theta)": "1 / (1 + np.exp(-x @ theta))"},
    credit=0.75,
)
mistake(
    "calc_sigmoid",
    "clip-swapped",
    "Every answer is one of the two limits. Check whether the lower and upper limit, or min and "
    "max, have changed places.",
    {"0.0001, 0.9999": "0.9999, 0.0001"},
    {"0.0001,": "0.9999,"},
    unless=UNGROUPED,
    credit=0.5,
)
mistake(
    "calc_pred_func predict",
    "sigmoid-missing",
    "You return the raw score x @ theta. It has to become a probability first.",
    {"calc_sigmoid(x @ theta)": "x @ theta"},
    {"calc_sigmoid(x @ theta)": "np.clip(x @ theta, 0.0001, 0.9999)"},
    {"calc_pred_func(theta, x_test)": "np.clip(x_test @ theta, 0.0001, 0.9999)"},
    {"calc_pred_func(theta, x_test)": "x_test @ theta"},
    credit=0.25,
)

mistake(
    "calc_error",
    "log-base",
    "Your logarithm has base 2 or 10. The cost uses the natural logarithm.",
    {"np.log(": "np.log2("},
    {"np.log(": "np.log10("},
    credit=0.75,
)
mistake(
    "calc_error",
    "term-missing",
    "Only the loans with one of the two labels count in your cost. It has a term for y = 1 and "
    "a term for y = 0.",
    {" + (1 - y_label) * np.log(1 - y_pred)": ""},
    {"y_label * np.log(y_pred) + ": ""},
    credit=0.5,
)
mistake(
    "calc_error gradient_descent",
    "squared-error",
    "This comes from the squared error of linear regression. Logistic regression uses log loss.",
    *({"-np.mean(losses)": f"{half} * np.mean((y_pred - y_label) ** 2)"} for half in (0.5, 1)),
    *(
        {"@ (y_pred - y_label)": f"@ ({twice} * (y_pred - y_label) * y_pred * (1 - y_pred))"}
        for twice in (1, 2)
    ),
    credit=0.25,
)
mistake(
    "calc_error gradient_descent",
    "labels-swapped",
    "Your answer would be right if every label were flipped. Check where y and 1 - y stand.",
    {"    losses =": "    y_label = 1 - y_label\n    losses ="},
    {"    gradient =": "    y_label = 1 - y_label\n    gradient ="},
    credit=0.5,
)
mistake(
    "calc_error",
    "epsilon-too-large",
    "The small number that you add inside the log is large enough to change the cost. "
    "The clip already keeps the log safe.",
    *({"y_pred)": f"y_pred + 1e-{digits})"} for digits in (3, 4, 5, 6)),
    credit=0.9,
)

mistake(
    "gradient_descent train",
    "sign-flipped",
    "Your step goes uphill, so the cost grows. Check the signs of the error and of the update.",
    {"theta - learning_rate": "theta + learning_rate"},
    {"= gradient_descent(y_pred, y_label, x,": "= gradient_descent(y_pred, y_label, -x,"},
    credit=0.75,
)
mistake(
    "gradient_descent train",
    "sum-not-mean",
    "Your gradient is a sum over the applications, and it should be their mean.",
    {" / len(y_label)": ""},
    {"= gradient_descent(y_pred, y_label, x,": "= gradient_descent(y_pred, y_label, x * len(x),"},
    credit=0.75,
)
mistake(
    "gradient_descent train",
    "wrong-count",
    "You divide by the wrong count. m is the number of applications: the rows of x.",
    {"len(y_label)": "len(theta)"},
    {"len(y_label)": "(len(y_label) - 1)"},
    *(
        {STEP: STEP.replace("x,", f"x * len(x) / {count},")}
        for count in ("len(theta)", "(len(x) - 1)")
    ),
    credit=0.75,
)
mistake(
    "gradient_descent train",
    "learning-rate-ignored",
    "Your step has the same size whatever learning_rate is. Use the argument.",
    {"learning_rate * ": "k * "},
    *(
        {"learning_rate, theta)\n": f"{rate}, theta)\n"}
        for rate in (1, 0.5, 0.1, 0.05, 0.01, 0.001)
    ),
    credit=0.75,
)
mistake(
    "gradient_descent train",
    "update-lost",
    "theta comes back unchanged. You may compute the new theta, but it is not what you keep.",
    {"theta - learning_rate * gradient": "theta"},
    {STEP: "pass"},
    {LOOP: f"    start = theta\n{LOOP}", "return theta,": "return start,"},
)
mistake(
    "train",
    "iterations-off-by-one",
    "You take one step too many or too few. Check the range of your loop.",
    {"range(iterations)": "range(iterations + 1)"},
    {"range(iterations)": "range(iterations - 1)"},
    credit=0.75,
)
mistake(
    "train",
    "cost-after-update",
    "Each cost is taken after the step. It should come from the predictions before the step.",
    {"calc_error(y_pred,": "calc_error(calc_pred_func(theta, x),"},
    {"list_cost.append": f"{PREDICTION}\n        list_cost.append"},
    credit=0.9,
)
mistake(
    "train",
    "stale-predictions",
    "Every step uses the predictions of the first theta. Predict again in each iteration.",
    {PREDICTION: "y_pred = first", LOOP: f"    first = calc_pred_func(theta, x)\n{LOOP}"},
    credit=0.5,
)
mistake(
    "train",
    "predictions-after-update",
    "The y_pred that you return comes from the final theta. Return the one before the last step.",
    {"list_cost, y_pred": "list_cost, calc_pred_func(theta, x)"},
    credit=0.9,
)

mistake(
    "classify",
    "labels-swapped",
    "Every label is the opposite of the right one. Check which side of 0.5 gives a 1.",
    {" > ": " < "},
    credit=0.5,
)
mistake(
    "classify",
    "returns-probabilities",
    "You return the probabilities as they came. Turn each one into a label, and keep the result.",
    {"(y_test > 0.5).astype(int)": "y_test"},
    credit=0,
)
mistake(
    "classify",
    "threshold-at-zero",
    "Every label is 1. A probability is always above 0, so check your threshold.",
    {"0.5": "0"},
    when=r"[<>=,(] ?0(\.0)?\b(?!\.)|\b0(\.0)? [<>]",
    credit=0.5,
)
mistake(
    "classify",
    "truncates",
    "Every label is 0. Turning a probability into an int always rounds it down.",
    {"(y_test > 0.5)": "y_test"},
    when=r"int|floor|trunc|fix|//|astype|dtype",
    unless=r"[<>]|==|greater|less",
    credit=0.5,
)
mistake(
    "predict",
    "returns-labels",
    "You return labels. predict gives probabilities; classify turns those into labels.",
    {"calc_pred_func(theta, x_test)": "classify(calc_pred_func(theta, x_test))"},
    credit=0.5,
)

# The shares for mistakes that the grader finds by itself.
EVERY = "calc_sigmoid calc_pred_func calc_error gradient_descent train classify predict"
for found in ("sign-flipped", "sum-not-mean", "wrong-count", "transposed", "mutates-input"):
    mistake(EVERY, found, credit=0.75)
for found in ("scalar-only", "array-only"):
    mistake(EVERY, found, credit=0.5)
