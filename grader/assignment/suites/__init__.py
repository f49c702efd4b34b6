"""An author's existing tests: which files they need, their doctests, and their public part."""
