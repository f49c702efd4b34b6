"""An automated grader for Python exercises."""

__version__ = "0.1.0"
