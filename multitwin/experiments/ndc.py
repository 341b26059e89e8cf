"""Normally distributed clusters (NDC; Musicant, 1998), on which papers time their models."""

import numpy as np

from multitwin.runtime.arrays import Floats, Ints

# Musicant's settings. Each is the bound of a uniform distribution, but for the first.
_CLUSTERS = 20
_CENTRE, _SPREAD, _SLOPE, _OFFSET = 50, 20, 2, 5
FEATURES = 32


def make_ndc(rows: int, features: int = FEATURES, random_state: int = 0) -> tuple[Floats, Ints]:
    """Whole numbers from twenty Gaussian clusters, and labels of −1 and 1.

    A random plane gives each cluster the class of its centre, so the classes overlap where
    clusters reach across it. One seed has the same clusters for any number of rows.
    """
    if min(rows, features) < 1:
        raise ValueError(f"NDC needs rows and features; got {rows} and {features}.")
    rng = np.random.default_rng(random_state)
    centres = rng.uniform(-_CENTRE, _CENTRE, (_CLUSTERS, features)).round()
    covariance_roots = rng.uniform(0, _SPREAD, (_CLUSTERS, features, features))
    shares = rng.uniform(size=_CLUSTERS)
    normal, offset = rng.uniform(-_SLOPE, _SLOPE, features), rng.uniform(-_OFFSET, _OFFSET)

    clusters = rng.choice(_CLUSTERS, rows, p=shares / shares.sum())
    X = rng.standard_normal((rows, features))
    for cluster, (centre, root) in enumerate(zip(centres, covariance_roots, strict=True)):
        members = clusters == cluster
        X[members] = (centre + X[members] @ root).round()
    return X, np.where(centres @ normal >= offset, 1, -1)[clusters]
