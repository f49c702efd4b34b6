import numpy as np

from grader import exercise, floats, integers

# Right code may draw other random numbers than the reference, so a property is the judge.
kmeans = exercise("KMeans", points=100, compared=False, forbid="sklearn scipy.cluster")
kmeans.given(x=floats("m n"), k=integers(low=1, high=3)).sizes(m=(4, 12), n=(1, 3))
kmeans.given(x=floats("3 2"), k=3).cases(30)


@kmeans.drive
def fit_and_predict(KMeans, x, k):
    model = KMeans(k)
    model.fit(x)
    return np.asarray(model.centres, float), np.asarray(model.predict(x))


@kmeans.holds
def has_settled(KMeans, x, k):
    centres, labels = KMeans(x, k)
    assert centres.shape == (k, x.shape[1]), "centres must have a row for each cluster."
    assert len(np.unique(centres, axis=0)) == k, "Two centres are the same."
    gaps = np.linalg.norm(x[:, None] - centres, axis=2)
    assert labels.shape == (len(x),), "predict must give one index for each point."
    assert np.allclose(gaps[range(len(x)), labels], gaps.min(axis=1)), "A centre is nearer."
    for label in set(labels):
        assert np.allclose(centres[label], x[labels == label].mean(axis=0)), "A centre is no mean."
