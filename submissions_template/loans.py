"""Loans: logistic regression by gradient descent.

Each application has some features and a label: 1 if the loan was approved, 0 if not. Throughout,
m is the number of applications and n the number of columns of x, the last of which is all ones.
"""

import numpy as np


def calc_sigmoid(z):
    """Return 1 / (1 + e^(-z)), clipped to lie between 0.0001 and 0.9999.

    z is a number or an array of any shape, and the result has the same shape.
    """
    raise NotImplementedError


def calc_pred_func(theta, x):
    """Return the probability of approval for each row of x: the clipped sigmoid of x @ theta.

    theta has shape (n,), x has shape (m, n), and the result has shape (m,).
    """
    raise NotImplementedError


def calc_error(y_pred, y_label):
    """Return the cost, one number: the mean of -y ln(p) - (1 - y) ln(1 - p).

    y_pred holds the m probabilities p, and y_label the m labels y.
    """
    raise NotImplementedError


def gradient_descent(y_pred, y_label, x, learning_rate, theta):
    """Return theta after one step downhill. You may change theta in place, but return it too.

    Element j of the gradient is the mean of (y_pred - y_label) * column j of x. The step is
    learning_rate times the gradient.
    """
    raise NotImplementedError


def train(y_label, x, learning_rate, theta, iterations):
    """Take `iterations` steps of gradient descent, and return (theta, list_cost, y_pred).

    Each iteration predicts, records the cost of those predictions in list_cost, and then steps.
    The y_pred that you return holds the predictions from before the last step.
    """
    raise NotImplementedError


def classify(y_test):
    """Return a label for each probability in y_test: 1 where it is above 0.5, else 0."""
    raise NotImplementedError


def predict(x_test, theta):
    """Return the probability of approval for each row of x_test: probabilities, not labels."""
    raise NotImplementedError
