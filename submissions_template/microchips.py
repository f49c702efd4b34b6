"""Microchips: regularised logistic regression.

Each chip has two test scores and a label: 1 if it was accepted, 0 if not. Throughout, m is the
number of chips and n the number of features.
"""

import numpy as np


def sigmoid(z):
    """Return 1 / (1 + e^(-z)).

    z is a number or an array of any shape, and the result has the same shape.
    """
    raise NotImplementedError


def mapfeature(x1, x2, degree):
    """Return every product of powers of x1 and x2, up to this degree, one row for each chip.

    x1 and x2 have shape (m,). The first column is all ones. Then, for i from 1 to degree and for
    j from 0 to i, comes the column x1^(i - j) * x2^j. Degree 2 gives 1, x1, x2, x1^2, x1*x2,
    x2^2; degree 6 gives shape (m, 28).
    """
    raise NotImplementedError


def J_reg(theta, x, y, lambdaa):
    """Return the regularised cost, one number.

    theta has shape (n,), x has shape (m, n), and y holds m labels. With h = sigmoid(x @ theta):

        J = mean of (-y ln(h) - (1 - y) ln(1 - h)) + lambdaa / (2m) * sum of theta_j^2

    The sum runs from j = 1: the bias, theta_0, is not penalised.
    """
    raise NotImplementedError


def Gradient(theta, x, y, lambdaa):
    """Return the gradient of J_reg with respect to theta, of shape (n,).

    The arguments are those of J_reg. With h = sigmoid(x @ theta), element j is

        mean of ((h - y) * column j of x) + lambdaa / m * theta_j

    except that element 0 has no second term.
    """
    raise NotImplementedError


def predict(theta, x):
    """Return a label for each row of x: 1 where sigmoid(x @ theta) is above 0.5, else 0.

    theta has shape (n,), x has shape (m, n), and the result has shape (m,).
    """
    raise NotImplementedError
