"""An author's tools: the template, a new assignment, its proof of soundness, and packing."""
