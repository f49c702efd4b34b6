"""Answers and the key become verdicts, then a diagnosis, then one Result."""
