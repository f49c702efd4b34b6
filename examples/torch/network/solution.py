"""Network: a function on tensors, and a module with one hidden layer."""

import torch
from torch import nn


def log_softmax(scores: torch.Tensor) -> torch.Tensor:
    """Return the logarithms of each row's softmax. Gradients must flow through it."""
    return scores - scores.logsumexp(dim=1, keepdim=True)


class Network(nn.Module):
    """A linear layer, a ReLU, and a second linear layer."""

    def __init__(self, inputs: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, hidden)
        self.second = nn.Linear(hidden, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return a score for each row of x and each class."""
        return self.second(torch.relu(self.first(x)))
