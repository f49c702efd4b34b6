"""A solution to the microchips assignment with two mistakes."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def mapfeature(x1, x2, degree):
    terms = [np.ones(len(x1))]
    for total in range(1, degree + 1):
        for second in range(total + 1):
            terms.append(x1 ** (total + second) * x2**second)
    return np.array(terms).T


def J_reg(theta, x, y, lambdaa):
    rows = len(y)
    h = sigmoid(x @ theta)
    fit = -np.sum(y * np.log(h) + (1 - y) * np.log(1 - h)) / rows
    return fit + lambdaa / (2 * rows) * np.sum(theta**2)


def Gradient(theta, x, y, lambdaa):
    error = sigmoid(x @ theta) - y
    grad = x.T @ error / len(y)
    grad[1:] += lambdaa * theta[1:] / len(y)
    return grad


def predict(theta, x):
    return sigmoid(x @ theta) >= 0.5
