"""Seeds the libraries whose values can travel."""

import sys


def seed_libraries(seed: int) -> None:
    """Seed `random`, and numpy and torch if they are already imported."""
    import random

    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        # `torch.manual_seed` also seeds every kind of accelerator, and imports code to do so.
        torch.default_generator.manual_seed(seed % 2**64)
