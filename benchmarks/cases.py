"""One kind of work each, beside its fastest peer. A function's docstring is its heading."""

import os
import subprocess
import sys
import time
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from sklearn.datasets import load_iris
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from benchmarks import data
from benchmarks.peers import OneHotKernelRidge, PaperRecipe, scale_gamma
from benchmarks.race import Maker, against, in_turns, svcs
from benchmarks.run import Run, models
from multitwin import TwinClassifier


def recipe(run: Run) -> None:
    """Against one dense cvxopt dual a plane, fit."""
    split = run.read("vehicle" if run.quick else "segment")
    ours = models("ovovr+mnp", "ovovr+mnp+cvxopt")
    against(split, ours, {"papers' recipe": PaperRecipe}, run.repeats, predict=False)


def least_squares(run: Run) -> None:
    """Kernel least squares, fit."""
    ours, peers = models("ova+lstsvm", "ovo+lstsvm"), {"KernelRidge": OneHotKernelRidge}
    for name in "satimage", "pendigits":
        against(run.read(name), ours, peers, run.repeats, predict=False)


def linear(run: Run) -> None:
    """Linear, 1,000,000 × 32, 5 classes, fit."""
    split = data.synthetic("synthetic", run.rows(1_000_000), 32, 5)
    hinged = models("ova+twsvm", "ova+mnp", "ovovr+mnp", kernel="linear")
    against(split, hinged, {"LinearSVC": LinearSVC}, run.repeats, predict=False)
    squared = models("ova+lstsvm", "ovo+lstsvm", kernel="linear")
    against(split, squared, {"RidgeClassifier": RidgeClassifier}, run.repeats, predict=False)


def landmarks(run: Run) -> None:
    """1,000 landmarks, 200,000 rows, fit + predict."""
    split = data.synthetic("synthetic", run.rows(200_000), 20, 5)

    def peer() -> Any:
        return make_pipeline(
            Nystroem(gamma=scale_gamma(split.X), n_components=1000, random_state=0), LinearSVC()
        )

    against(
        split,
        models("ovovr+mnp", "ovo+lstsvm", landmarks=1000),
        {"Nystroem + LinearSVC": peer},
        run.repeats,
    )


def sparse(run: Run) -> None:
    """Sparse linear, 50,000 × 100,000, 10 classes, fit."""
    ours = models("ova+mnp", "ova+lstsvm", kernel="linear")
    against(
        data.documents(run.rows(50_000), 100_000, 10),
        ours,
        {"LinearSVC": LinearSVC},
        run.repeats,
        predict=False,
    )


def one_row(run: Run) -> None:
    """`predict` on one row of iris."""
    split = data.split("iris", *load_iris(return_X_y=True))
    fitted = [model.fit(split.X, split.y) for model in (TwinClassifier(), SVC(C=10))]
    in_turns("one row", [partial(model.predict, split.X_test[:1]) for model in fitted], 500)


def start_up(run: Run) -> None:
    """A new process that imports, fits iris and exits."""
    script = (
        "from sklearn.datasets import load_iris; from {} as M; M().fit(*load_iris(return_X_y=True))"
    )
    commands = [
        [sys.executable, "-c", script.format(source)]
        for source in ("multitwin import TwinClassifier", "sklearn.svm import SVC")
    ]
    in_turns(
        "iris",
        [partial(subprocess.run, command, check=True) for command in commands],
        3 * run.repeats,
    )
    with TemporaryDirectory() as empty:
        began = time.perf_counter()
        subprocess.run(commands[0], check=True, env=os.environ | {"NUMBA_CACHE_DIR": empty})
        print(f"\n- The first run, which compiles: {time.perf_counter() - began:.1f} s")


def every_pair(run: Run) -> None:
    """Every strategy × learner, rbf and linear, fit + predict."""
    strategies = "ova", "avo", "ovo", "dag", "ovovr"
    for name in ("satimage",) if run.quick else ("satimage", "pendigits"):
        for learners, peers in (
            (("twsvm", "tpmsvm", "mnp"), svcs()),
            (("lstsvm",), {"KernelRidge": OneHotKernelRidge}),
        ):
            pairs = [f"{strategy}+{learner}" for learner in learners for strategy in strategies]
            against(
                run.read(name), models(*pairs) | models(*pairs, kernel="linear"), peers, run.repeats
            )


def imbalanced(run: Run) -> None:
    """30,000 rows of two overlapping classes at 20:1, fit + predict."""
    split = data.synthetic("synthetic", 10_000 if run.quick else 30_000, weights=[20 / 21])
    against(split, models("ovovr+mnp"), svcs(), run.repeats)


def overlapping(run: Run) -> None:
    """100,000 training rows of five overlapping classes, fit + predict."""
    split = data.synthetic("synthetic", run.rows(100_000), 20, 5)
    against(split, models("ovovr+mnp"), _fastest_svc(), run.repeats)


def many_classes(run: Run) -> None:
    """Linear, 2,400 training rows of 40 classes, fit + predict."""
    split = data.synthetic("synthetic", run.rows(2400), 20, 40, n_clusters_per_class=1)
    peer = {"linear SVC": svcs(kernel="linear")["SVC"]}
    against(split, models("ovo+mnp", "ovovr+mnp", kernel="linear"), peer, run.repeats)


def presets(run: Run) -> None:
    """Published models on segment, fit + predict."""
    ours = models("mtpmsvm", "mnp-ksvc", "ovo-mlstsvm", "tbsvm", "twin-ksvc", "mbsvm")
    against(run.read("segment"), ours, svcs(), run.repeats)


def _fastest_svc() -> dict[str, Maker]:
    """Intel's if it is installed, since scikit-learn's takes several minutes on so many rows."""
    return dict([svcs().popitem()])


CASES = (
    *(recipe, least_squares, linear, many_classes, landmarks, sparse),
    *(one_row, start_up, every_pair, imbalanced, overlapping, presets),
)
