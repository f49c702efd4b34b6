"""What is graded in the microchips assignment."""

from functools import lru_cache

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
    returned_together,
    synonyms,
)

DEGREE = 6

synonyms(
    theta="w weights params coef beta initial_theta thetas my_theta theta_opt",
    x="features data inputs x_train x_mapped x_poly x_data my_x",
    y="labels label target targets y_train y_data my_y",
    lambdaa="lambda_ lam lamb lamd lamda lmbda lmd lambd lmb ld l llambda my_lambda lambda_val "
    "lambda_reg reg reg_param reg_lambda reg_factor penalty",
    degree="deg degrees d power order max_degree",
)


@dataset("microchips.csv")
def chips(path):
    columns = {"test 1": float, "test 2": float, "accepted": {"0": 0, "1": 1}}
    return tuple(read_table(path, columns, named=False).to_numpy().T)


def ones_first(x):
    """Right code may rely on the bias column that mapfeature makes."""
    x[:, 0] = 1
    return x


def unsaturated(theta, x):
    """Past this, right but plain costs lose digits, and in the end give nan."""
    return np.abs(x @ theta).max() <= 8


def no_ties(theta, x):
    """At a probability of exactly 0.5 either label is right, and a threshold of 0.5 on the score
    must be recognised whether it is written with > or >=."""
    return np.abs((x @ theta)[:, None] - [0, 0.5]).min() > 1e-6


def on_the_chips(weight, lambdaa):
    def inputs(data, mapfeature):
        x = mapfeature(data[0], data[1], DEGREE)
        return {"theta": np.full(x.shape[1], weight), "x": x, "y": data[2], "lambdaa": lambdaa}

    return inputs


model = {"theta": floats("n"), "x": floats("m n").map(ones_first)}

SIGMOIDS = "Sigmoid sigmoid_function sigmoid_func sigmoid_fn sigmoid_of my_sigmoid logistic"
sigmoid = exercise("sigmoid", points=10, aliases=SIGMOIDS)
sigmoid.example(z=0)
sigmoid.example(z=[-2, 0, 2])
sigmoid.example(z=[[1, -1, 12], [3, -12, 0.5]])
sigmoid.example(lambda data: {"z": data[0]})
sigmoid.given(z=choice(*(floats(shape, -10, 10) for shape in ("", "m", "m n"))))

mapfeature = exercise(
    "mapfeature",
    points=20,
    aliases="mapFeature map_feature mapFeatures map_features mapfeatures feature_mapping "
    "polynomial_features poly_features x_polynomial",
    columns=["x1 x2"],
    optional={"degree": DEGREE},
    lengths={"m": "x1"},
    joined="x1 x2",
)
mapfeature.example(x1=[2], x2=[3], degree=2)
mapfeature.example(x1=[2, -1], x2=[0.5, 3], degree=DEGREE)
mapfeature.example(lambda data: {"x1": data[0], "x2": data[1], "degree": DEGREE})
mapfeature.given(x1=floats("m"), x2=floats("m"), degree=integers(low=1, high=4))
mapfeature.example(x1=[0.5, 1.5, -1], x2=[-1, 0.5, 0], degree=8)

# Earlier names win, and part 1 of the course's exercise has plain functions under the later ones.
COSTS = (
    "costReg cost_reg computeCostReg costFunctionReg cost_function_reg costfunctionreg "
    "costFunctionR regularized_cost regularised_cost "
    "costFunction cost_function computeCost cost_func get_cost calc_cost calculate_cost cost"
)
GRADIENTS = (
    "gradientReg gradient_reg gradientFunctionReg gradReg grad_reg gradientR regularized_gradient "
    "regularised_gradient gradient compute_gradient cost_gradient get_gradients calc_gradient "
    "calculate_gradient gradients grad_func grad"
)
COLUMNS = ["theta y", "y", "theta"]
SIZES = {"m": "x", "n": "theta"}
cost = exercise("J_reg", 20, aliases=COSTS, columns=COLUMNS, lengths=SIZES, builds_on="sigmoid")
gradient = exercise(
    "Gradient", 20, aliases=GRADIENTS, columns=COLUMNS, lengths=SIZES, builds_on="J_reg"
)
returned_together(cost, gradient, by=f"J_reg {COSTS} cost_gradient cost_and_grad")
for part in (cost, gradient):
    part.example(theta=[1, 2], x=[[1, 0.5], [1, -1], [1, 2]], y=[1, 0, 0], lambdaa=3)
    # Scores between 0 and 1, where even a cost that lacks the sigmoid gives a number.
    part.example(theta=[0.5, 0.2, -0.1], x=[[1, 1, 2], [1, -1, 1]], y=[1, 0], lambdaa=2)
    part.example(on_the_chips(weight=0.0, lambdaa=1))
    part.example(on_the_chips(weight=1.0, lambdaa=10))
    drawn = part.given(**model, y=labels("m"), lambdaa=choice(1, 3, 0, 0.5, 10.0))
    drawn.sizes(n=(2, 5)).where(unsaturated)
    drawn = part.given(
        theta=floats("n", 0.01, 0.3),
        x=floats("m n", 0, 1).map(ones_first),
        y=labels("m"),
        lambdaa=choice(3, 0.5),
    )
    drawn.sizes(m=(2, 4), n=(2, 3)).cases(4)
cost.advise(
    "With large scores the sigmoid rounds to exactly 0 or 1, and your cost is no longer right. "
    "With z = x @ theta, np.logaddexp(0, z) - y * z is the same loss, and never is nan.",
    theta=[0, 40],
    x=[[1, 1], [1, -1], [1, 2]],
    y=[1, 0, 1],
    lambdaa=0,
)

predict = exercise(
    "predict", points=15, aliases="Predict make_prediction", columns=["theta"], lengths=SIZES
)
predict.example(theta=[1, -2], x=[[1, 0.4], [1, 0.6], [1, -3], [1, 3]])
predict.example(theta=[0, 1], x=[[1, 0.001], [1, -0.001]])
predict.example(
    lambda data, mapfeature: {"theta": np.cos(range(28)), "x": mapfeature(*data[:2], DEGREE)}
)
predict.given(**model).sizes(n=(2, 5)).where(no_ties)


@check(points=15, pass_if_functions_pass=True)
def training(mapfeature, J_reg, Gradient, predict, data, run):
    """Training with your functions classifies about as many chips correctly as the reference"""
    from scipy.optimize import fmin_ncg

    x1, x2, y = data
    x = mapfeature(x1, x2, DEGREE)
    cost, slope = remembering(J_reg, x, y, 1), remembering(Gradient, x, y, 1)
    theta = fmin_ncg(cost, np.zeros(x.shape[1]), slope, maxiter=400, disp=False)
    guesses = predict(theta, x)
    assert guesses.shape == y.shape, "predict must give one label for each chip."
    correct = np.sum(guesses == y)
    run.show(f"{correct} of {len(y)} ({correct / len(y):.1%})")
    run.draw(lambda: boundary(mapfeature, theta, data))
    run.expect(correct, within=2, what="The number of chips classified correctly")

    # Labels that are written into a function, or kept from an earlier call, fit only these chips
    # in this order. A real model says the same of them when they are shuffled and barely moved.
    random = np.random.default_rng(0)
    order = random.permutation(len(y))
    moved = [test[order] + random.normal(0, 0.005, len(y)) for test in (x1, x2)]
    again = predict(theta, mapfeature(*moved, DEGREE))
    assert np.mean(again == guesses[order]) >= 0.9, (
        "Your labels do not follow from a boundary: they change when the chips are shuffled and "
        "barely moved."
    )


def remembering(function, *fixed):
    """The optimiser asks about one point many times, and each call is a trip to the sandbox."""
    at = lru_cache(maxsize=4)(lambda point: function(np.frombuffer(point), *fixed))
    return lambda theta: at(theta.tobytes())


def boundary(mapfeature, theta, data):
    from contourpy import contour_generator

    x1, x2, y = data
    u, v = np.meshgrid(*(np.linspace(x.min() - 0.1, x.max() + 0.1, 24) for x in (x1, x2)))
    scores = mapfeature(u.ravel(), v.ravel(), DEGREE) @ theta
    curves = contour_generator(u, v, scores.reshape(u.shape)).lines(0)
    points = np.column_stack([x1, x2])
    dots = {"accepted": points[y == 1], "rejected": points[y == 0]}
    return Picture("Decision boundary", "test 1", "test 2", curves, dots)
