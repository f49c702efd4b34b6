"""What is graded in the loans assignment."""

import numpy as np

from grader import (
    Picture,
    check,
    choice,
    dataset,
    exercise,
    floats,
    integers,
    labels,
    read_table,
    synonyms,
)

TRAINING_ROWS = 500
YES_NO = {"Yes": 1, "No": 0, "Y": 1, "N": 0}
COLUMNS = {
    "Gender": {"Male": 1, "Female": 0},
    "Married": YES_NO,
    "Dependents": {"0": 0, "1": 1, "2": 2, "3+": 3},
    "Education": {"Graduate": 1, "Not Graduate": 0},
    "Self_Employed": YES_NO,
    "ApplicantIncome": float,
    "CoapplicantIncome": float,
    "LoanAmount": float,
    "Loan_Amount_Term": float,
    "Credit_History": {"1": 1, "0": 0},
    "Loan_Status": YES_NO,
}

synonyms(
    theta="w weights params",
    x="features data x_train",
    x_test="x features data",
    y_label="y labels y_true y_train",
    y_pred="p h predictions y_hat probabilities",
    learning_rate="lr alpha rate eta",
    iterations="iters n_iter num_iters epochs steps",
)


@dataset("loans.csv")
def applications(path):
    table = read_table(path, COLUMNS, blanks=True)
    y = table.pop("Loan_Status").to_numpy()
    if len(y) <= TRAINING_ROWS:
        raise ValueError(f"it has {len(y)} rows, and needs more than {TRAINING_ROWS}.")
    if np.isnan(y).any():
        raise ValueError(f"application {np.isnan(y).argmax() + 1} has no Loan_Status. Remove it.")
    x = table.fillna(table[:TRAINING_ROWS].median()).to_numpy()
    known = x[:TRAINING_ROWS]
    spread = known.std(axis=0)
    x = (x - known.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return np.column_stack([x, np.ones(len(x))]), y


def ones_last(x):
    x[:, -1] = 1
    return x


def first_rows(data, **others):
    """The sizes that students train at, which code with a fixed size gets right."""
    x, y = (part[:TRAINING_ROWS] for part in data)
    return {"x": x, "y_label": y, "theta": np.linspace(-1, 1, x.shape[1])} | others


theta, x, y_label = floats("n"), floats("m n").map(ones_last), labels("m")
y_pred = floats("m", 0.005, 0.995)
rate = choice(0.1, 0.5, 0.01, 1)
ROWS = [[2, 1], [-1, 1], [0.5, 1]]
STEEP = np.array([12.0, 1])

sigmoid = exercise("calc_sigmoid", points=10)
sigmoid.example(z=0)
sigmoid.example(z=[-20, -2, 2, 20])
sigmoid.example(z=[[1, -1, 9], [3, -9, 0.5]])
sigmoid.example(z=np.linspace(-4, 4, TRAINING_ROWS))
# The clip shows only past 9.21.
sigmoid.given(z=choice(*(floats(shape, -20, 20) for shape in ("", "m", "m n"))))

probabilities = exercise("calc_pred_func", points=10, columns=["theta"])
probabilities.example(theta=[1, -0.5], x=ROWS)
probabilities.example(theta=STEEP, x=ROWS)
probabilities.example(lambda data: {key: first_rows(data)[key] for key in ("theta", "x")})
probabilities.given(theta=theta, x=x).sizes(n=(2, 5))

error = exercise(
    "calc_error", points=15, columns=["y_pred y_label", "y_label"], lengths={"m": "y_label"}
)
error.example(y_pred=[0.5], y_label=[1])
error.example(y_pred=[0.9, 0.2, 0.6], y_label=[1, 0, 0])
error.example(
    lambda data: {"y_pred": np.full(TRAINING_ROWS, 0.7), "y_label": first_rows(data)["y_label"]}
)
error.given(y_pred=y_pred, y_label=y_label)

step = exercise(
    "gradient_descent",
    points=20,
    columns=["y_pred y_label theta", "y_pred y_label", "y_label"],
    lengths={"m": "x"},
    may_change="theta",
    builds_on="calc_pred_func calc_error",
)
step.example(y_pred=[0.9, 0.2, 0.6], y_label=[1, 0, 0], x=ROWS, learning_rate=0.5, theta=[1, 2])
step.example(lambda data: first_rows(data, y_pred=np.full(TRAINING_ROWS, 0.7), learning_rate=0.1))
step.given(y_pred=y_pred, y_label=y_label, x=x, learning_rate=rate, theta=theta).sizes(n=(2, 5))

train = exercise(
    "train",
    points=20,
    columns=["y_label theta", "y_label"],
    lengths={"m": "x"},
    may_change="theta",
    builds_on="predict",
)
train.example(y_label=[1, 0, 0], x=ROWS, learning_rate=0.5, theta=[0, 0], iterations=2)
train.example(lambda data: first_rows(data, learning_rate=0.1, iterations=3))
drawn = train.given(
    y_label=y_label,
    x=x,
    learning_rate=rate,
    theta=floats("n", -1, 1),
    iterations=integers(low=1, high=3),
)
drawn.sizes(m=(1, 5), n=(2, 4))
# These are not examples, as much wrong code passes them and would earn a share.
# Scores past both clips. The labels agree with them, or an epsilon in the log would show.
agreeing = {"y_label": np.array([1.0, 0, 1]), "x": np.array(ROWS)}
train.given(**agreeing, learning_rate=0.1, theta=STEEP, iterations=2)
# Code that stops once the cost settles does so here.
train.given(**agreeing, learning_rate=1e-9, theta=np.array([0.5, -1]), iterations=4)

classify = exercise("classify", points=5, columns=["y_test"])
classify.example(y_test=[0.9, 0.2, 0.501, 0.499])
classify.example(lambda data: {"y_test": np.linspace(0.01, 0.9, len(data[1]) - TRAINING_ROWS)})
# At exactly 0.5 either label is right.
classify.given(y_test=y_pred).where(lambda y_test: 0.5 not in y_test)

predict = exercise("predict", points=5, columns=["theta"])
predict.example(x_test=ROWS, theta=[1, -0.25])
predict.example(
    lambda data: {"x_test": data[0][TRAINING_ROWS:], "theta": first_rows(data)["theta"]}
)
# Labels in place of probabilities could be told in two ways at exactly 0.5.
drawn = predict.given(x_test=x, theta=theta)
drawn.sizes(n=(2, 5)).where(lambda x_test, theta: np.abs(x_test @ theta).min() > 1e-6)
predict.given(x_test=np.array(ROWS), theta=STEEP)


@check(points=15, seconds=40, pass_if_functions_pass=True)
def training(train, classify, predict, data, run):
    """Training lowers the cost, and classifies about as many new loans rightly as the reference"""
    (x, x_new), (y, y_new) = (np.split(part, [TRAINING_ROWS]) for part in data)
    theta, costs, _ = train(y, x, 0.1, np.zeros(x.shape[1]), 1000)
    run.draw(
        lambda: Picture("Cost per iteration", "iteration", "cost", [list(enumerate(costs, 1))])
    )
    guesses = classify(predict(x_new, theta))
    assert guesses.shape == y_new.shape, "classify must give one label for each application."
    correct = np.sum(guesses == y_new)
    run.show(f"{correct} of {len(y_new)} ({correct / len(y_new):.1%}), cost {costs[-1]:.6f}")
    assert costs[-1] < costs[0], "The cost does not fall during training."
    run.expect(correct, within=2, what="The number of loans classified correctly")

    # Labels that are written into a function fit only these applications in this order. A real
    # model says the same of them when they are shuffled and barely changed.
    random = np.random.default_rng(0)
    order = random.permutation(len(y_new))
    changed = ones_last(x_new[order] + random.normal(0, 0.005, x_new.shape))
    again = classify(predict(changed, theta))
    assert np.mean(again == guesses[order]) >= 0.9, (
        "Your labels do not follow from your model: they change when the applications are "
        "shuffled and barely changed."
    )
