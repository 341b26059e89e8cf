"""Measurements that need more than one race: odd shapes, growth, memory and accuracy."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from statistics import mean
from typing import Any, ClassVar

import attrs
import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks import data
from benchmarks.peers import scale_gamma
from benchmarks.race import Maker, against, summarise, svcs
from benchmarks.run import Run, models
from multitwin import TwinClassifier, build
from multitwin.contracts import Distance, Kernel, bandwidth

GROWTH_PLOT = "docs/growth.png"


@attrs.frozen
class _GaussianOfDistance(Kernel):
    distance: ClassVar[Distance] = "squared"

    gamma: float = bandwidth()

    def of_distance(self, distances: Any) -> Any:
        return np.exp(-self.gamma * distances)


@attrs.frozen
class _GaussianMatrix(Kernel):
    gamma: float = bandwidth()

    def matrix(self, left: Any, right: Any) -> Any:
        return rbf_kernel(left, right, gamma=self.gamma)


def kernels(run: Run) -> None:
    """The default model with other kernels, and with rbf as a plugin writes it, fit + predict."""
    choices = {
        "exponential": "exponential",
        "rbf by of_distance": _GaussianOfDistance(),
        "rbf by matrix": _GaussianMatrix(),
    }
    ours = {
        name: partial(build, kernel=kernel, fit_intercept=False) for name, kernel in choices.items()
    }
    sets = "segment", "dna", "satimage", "pendigits", "letter"
    summarise(
        [row for name in sets for row in against(run.read(name), ours, {"rbf": build}, run.repeats)]
    )


def shapes(run: Run) -> None:
    """Odd shapes and settings, fit + predict."""
    for split, ours, peers in _shapes(run):
        against(split, ours, peers, run.repeats)


def _shapes(run: Run) -> Iterator[tuple[data.Split, dict[str, Maker], dict[str, Maker]]]:
    default = models("ovovr+mnp")
    yield data.synthetic("100 classes", 10_000, 30, 100, n_clusters_per_class=1), default, svcs()
    yield data.synthetic("2 classes", 20_000), default, svcs()
    yield data.synthetic("5,000 features", 3000, 5000, 3), default, svcs()
    yield data.synthetic("1,000:1", 30_000, weights=[0.999], flip_y=0), default, svcs()
    for name in "satimage", "pendigits":
        split, rng = run.read(name), np.random.default_rng(0)
        shift = rng.integers(1, split.y.max() + 1, len(split.y)) * (rng.random(len(split.y)) < 0.2)
        noisy = split._replace(name=f"{name}, 20% noise", y=(split.y + shift) % (split.y.max() + 1))
        yield noisy, default, svcs()
        for c in 2**-6, 2**10:
            yield split._replace(name=f"{name}, c={c:g}"), models("ovovr+mnp", c=c), svcs(C=c)
        for factor in 1 / 16, 16:
            gamma = factor * scale_gamma(split.X)
            yield (
                split._replace(name=f"{name}, gamma × {factor:g}"),
                models("ovovr+mnp", gamma=gamma),
                svcs(gamma=gamma),
            )
    for name in "segment", "shuttle-full":
        yield run.read(name, scale=False)._replace(name=f"{name}, unscaled"), default, svcs()


def growth(run: Run) -> None:
    """Ten times the rows, and ten times the classes, fit + predict. Draws docs/growth.png."""
    sizes = (1000, 3000, 10_000) if run.quick else (300, 1000, 3000, 10_000, 30_000)
    splits = (data.synthetic(f"{size:,} rows", size, 20, 5) for size in sizes)
    rows = [against(split, models("ovovr+mnp"), svcs(), run.repeats)[0] for split in splits]
    for classes in 5, 50:
        split = data.synthetic(f"{classes} classes", 10_000, 20, classes, n_clusters_per_class=1)
        against(split, models("ovovr+mnp"), svcs(), run.repeats)
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.loglog(sizes, [row.peer.seconds for row in rows], "s--", color="grey", label="best SVC")
    axes.loglog(sizes, [row.ours.seconds for row in rows], "o-", label="multitwin")
    axes.set(xlabel="Rows (20 features, 5 classes)", ylabel="Seconds to fit and predict")
    axes.legend(frameon=False)
    if not run.quick:
        figure.savefig(GROWTH_PLOT, dpi=120)


def memory(run: Run) -> None:
    """All 58,000 rows of shuttle-full."""
    split = run.read("shuttle-full")
    whole = split._replace(X=np.vstack([split.X, split.X_test]), y=np.append(split.y, split.y_test))
    against(whole, models("ovovr+mnp"), {"SVC": svcs()["SVC"]}, 1)


def accuracy(run: Run) -> None:
    """Untuned accuracy with rbf, as the mean over 50 splits."""
    seeds = range(2 if run.quick else 50)
    cancer = load_breast_cancer(return_X_y=True)
    paper = [run.read(name, seed=seed) for name in data.PAPER for seed in seeds]
    suites: dict[str, tuple[list[data.Split], Any]] = {
        "the paper's ten sets": (paper, accuracy_score),
        "breast cancer": ([data.split("", *cancer, seed=seed) for seed in seeds], accuracy_score),
        "overlapping, 1:1": (
            [data.synthetic("", 3000, random_state=seed) for seed in seeds],
            accuracy_score,
        ),
        "overlapping, 20:1, balanced accuracy": (
            [data.synthetic("", 6000, weights=[20 / 21], random_state=seed) for seed in seeds],
            balanced_accuracy_score,
        ),
    }
    for title, (splits, metric) in suites.items():
        ours, peer = (_mean_score(make, splits, metric) for make in (TwinClassifier, svcs()["SVC"]))
        print(f"- {title}: default {ours:.2%}, SVC(C=10) {peer:.2%}")
    pairs = product(("ova", "avo", "ovo", "dag", "ovovr"), ("twsvm", "lstsvm", "tpmsvm", "mnp"))
    for name, make in models(*map("+".join, pairs)).items():
        print(f"- {name} on the paper's ten sets: {_mean_score(make, paper, accuracy_score):.2%}")


def _mean_score(make: Maker, splits: list[data.Split], metric: Any) -> float:
    return float(mean(metric(s.y_test, make().fit(s.X, s.y).predict(s.X_test)) for s in splits))


STUDIES = kernels, shapes, growth, memory, accuracy
