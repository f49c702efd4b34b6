"""k-means: clustering from a random start."""

import numpy as np


class KMeans:
    """Groups points around k centres."""

    def __init__(self, k):
        """Remember the number of clusters."""
        self.k = k

    def fit(self, x):
        """Set self.centres, of shape (k, n), from the points x, of shape (m, n).

        Start from k different points, chosen at random. Then move each centre to the mean of the
        points nearest to it, until none moves or 20 rounds have passed. A centre without points
        stays where it is.
        """
        self.centres = x[np.random.choice(len(x), self.k, replace=False)]
        for _ in range(20):
            if not self._step(x):
                break

    def predict(self, x):
        """Return the index of the nearest centre for each row of x."""
        return np.linalg.norm(x[:, None] - self.centres, axis=2).argmin(axis=1)

    def _step(self, x):
        nearest, before = self.predict(x), self.centres.copy()
        for cluster in set(nearest):
            self.centres[cluster] = x[nearest == cluster].mean(axis=0)
        return not np.array_equal(before, self.centres)
