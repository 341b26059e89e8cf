"""What every learner must do."""

from itertools import product

import attrs
import numpy as np
from sklearn.base import clone

from multitwin.contracts import Learner
from multitwin.estimators.classifier import TwinClassifier
from multitwin.testing.checks import agree, case, check_classifier, clusters, declared, require


def check_learner(learner: str | Learner | type[Learner]) -> None:
    """Check that it learns easy problems, is repeatable, and keeps what its flags promise."""
    part: Learner = declared("learner", learner)
    strategies = ["ovo", "ova"] + ["ovovr"] * part.ternary
    for strategy, kernel, n_classes in product(strategies, ("linear", "rbf"), (2, 3)):
        with case(f"With {n_classes} classes, the strategy {strategy!r} and the {kernel} kernel"):
            model = TwinClassifier(strategy, part, kernel=kernel)
            check_classifier(model, n_classes)
            _check_affinity(model, part, n_classes)
    model = TwinClassifier(strategies[-1], part, tol=1e-6)
    with case("Fitted twice"):
        _check_repeatable(model, part)
    if part.least_squares:
        with case("As it declares least_squares"):
            check_classifier(clone(model).set_params(solver="direct"), 3)
    for name, values in part.search_space().items():
        for value in values:
            with case(f"With the search value {name}={value}"):
                TwinClassifier("ovo", attrs.evolve(part, **{name: value})).fit(*clusters(2))


def _check_affinity(model: TwinClassifier, learner: Learner, n_classes: int) -> None:
    X, y = clusters(n_classes)
    for plane, f in zip(model.planes_, model.plane_values(X).T, strict=True):
        own, other = np.isin(y, plane.own), np.isin(y, plane.other)
        for rule in "margin", "published":
            affinity = learner.affinity(f, np.ones(len(f)), rule)
            require(
                affinity[own].mean() > affinity[other].mean(),
                f"under the {rule} rule, a plane has more affinity for other rows than its own.",
            )
        if learner.ternary:
            claimed = f > learner.claim_level()
            require(
                claimed[own].mean() > claimed[other].mean(),
                "a plane claims no more of its own rows than of the others; see claim_level.",
            )


def _check_repeatable(model: TwinClassifier, learner: Learner) -> None:
    X, y = clusters(3)
    counts = np.arange(len(y)) % 3
    weighted = model.fit(X, y, counts).plane_values(X)
    again = model.fit(X, y, counts).plane_values(X)
    require(agree(again, weighted), "the planes differ; draw random numbers from data.rng().")
    if learner.merges_duplicates:
        repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).plane_values(X)
        require(agree(repeated, weighted), "a weight of 2 is not the same as a repeated row.")
