"""The built-in parts by name, since plugins may be installed beside them, and small data sets."""

from itertools import product

import numpy as np

STRATEGIES = ("ova", "avo", "ovo", "dag", "ovovr")
LEARNERS = ("twsvm", "ksvc", "lstsvm", "mnp", "tpmsvm")
QP_SOLVERS = ("cvxopt", "scipy", "coordinate", "auto")
SOLVERS = (*QP_SOLVERS, "direct", "newton")
PAIRS = tuple(product(STRATEGIES, LEARNERS))


def solvers_for(learner, explicit):
    """`explicit` says that the planes have features: linear, surface or landmarks."""
    on_features = ("newton",) if explicit and learner != "tpmsvm" else ()
    return QP_SOLVERS + on_features + (("direct",) if learner == "lstsvm" else ())


def learner_solver_pairs(explicit):
    return [(learner, solver) for learner in LEARNERS for solver in solvers_for(learner, explicit)]


def blobs(sizes=(13, 10, 11), features=3, spread=0.8, seed=0):
    """Overlapping classes in shuffled order, and 20 new rows from the same region."""
    rng = np.random.default_rng(seed)
    angles = 2 * np.pi * np.arange(len(sizes)) / len(sizes)
    centres = np.full((len(sizes), features), 0.3)
    centres[:, :2] += 1.5 * np.column_stack([np.cos(angles), np.sin(angles)])
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    labels = np.append(y, np.arange(20) % len(sizes))
    rows = centres[labels] + spread * rng.normal(size=(len(labels), features))
    return rows[: len(y)], y, rows[len(y) :]
