"""Chooses inputs for a function that has no checks yet, as source text for checks.py.

`samples` and `clues` hold what the author's examples, annotations and code say. `strategies` and
`relations` write that down as a `Proposal`. `probing` tries proposals on the reference.
"""
