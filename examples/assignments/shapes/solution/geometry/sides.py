"""Given to students as it is."""


def sides(corners):
    """Each corner with the next one, and the last with the first."""
    return list(zip(corners, corners[1:] + corners[:1], strict=True))
