"""The tuner against a grid search of SVC, and its probabilities against their peers'."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from statistics import mean

import attrs
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks import data
from benchmarks.peers import CalibratedSVC, scale_gamma
from benchmarks.race import Comparison, Maker, against, show, summarise, timed
from benchmarks.run import Run
from multitwin import TwinClassifier, TwinClassifierCV, build
from multitwin.experiments.baselines import GAMMA_FACTORS, PENALTIES

TUNED_SETS = (*data.PAPER, "vehicle", "vowel", "segment", "satimage")
ACCURACY_SETS = tuple(
    name for name in data.SUITE if name not in ("iris", "wine", "penbased", "shuttle-full")
)
"""Less those that are too easy, or a sample of another."""
LARGE_SETS = (
    *("phoneme", "satimage", "marketing", "ring"),
    *("pendigits", "nursery", "letter", "shuttle-full"),
)
"""Those of over 5,000 rows."""
MOST_ACCURACY_ROWS = 1200


def portfolio(run: Run) -> None:
    """`TwinClassifierCV()` against a grid search of SVC, on up to 1,200 rows of each set."""
    names = ACCURACY_SETS[:3] if run.quick else ACCURACY_SETS
    rows = [
        _against_svc_search(run, name, range(run.repeats), MOST_ACCURACY_ROWS) for name in names
    ]
    summarise(rows)
    for scope, is_aside in (", tuned on", False), (", kept aside", True):
        if some := [row for row in rows if (row.case in data.SET_ASIDE) == is_aside]:
            summarise(some, scope)


def portfolio_large(run: Run) -> None:
    """The same on all the rows of the large sets, with one split."""
    names = LARGE_SETS[:2] if run.quick else LARGE_SETS
    summarise([_against_svc_search(run, name, [0], None) for name in names])


def _against_svc_search(run: Run, name: str, seeds: Sequence[int], rows: int | None) -> Comparison:
    """The means over the splits."""
    results = []
    for seed in seeds:
        split = run.read(name, seed=seed, most_rows=rows)
        makers = {"TwinClassifierCV()": TwinClassifierCV, **_svc_search(split)}
        _warm_up(makers)
        results.append([timed(title, make, split) for title, make in makers.items()])
    ours, peer = (
        attrs.evolve(
            side[0],
            seconds=mean(result.seconds for result in side),
            accuracy=mean(result.accuracy for result in side),
        )
        for side in zip(*results, strict=True)
    )
    return show(Comparison(name, ours, peer))


def _warm_up(makers: Mapping[str, Maker]) -> None:
    """Loads compiled code, and starts the peer's processes if they have timed out."""
    small = data.synthetic("", 200)
    for make in makers.values():
        make().fit(small.X, small.y)


def probabilities(run: Run) -> None:
    """Mean log loss and accuracy, on the splits of `portfolio`."""
    from catboost import CatBoostClassifier

    makers: dict[str, Maker] = {
        "TwinClassifierCV()": TwinClassifierCV,
        "CatBoost": partial(CatBoostClassifier, verbose=False, allow_writing_files=False),
        "ovo+twsvm": partial(build, "ovo", "twsvm", probability=True),
        "ovovr+mnp": partial(build, "ovovr", "mnp", probability=True),
        "calibrated SVC": CalibratedSVC,
    }
    print(f"| Data | {' | '.join(makers)} |\n|---|{'--:|' * len(makers)}")
    everything: dict[str, list[tuple[float, float]]] = {title: [] for title in makers}
    for name in ACCURACY_SETS[:3] if run.quick else ACCURACY_SETS:
        splits = [run.read(name, seed=s, most_rows=MOST_ACCURACY_ROWS) for s in range(run.repeats)]
        own = {title: [_judged(make, split) for split in splits] for title, make in makers.items()}
        _print_means(name, own)
        everything = {title: everything[title] + own[title] for title in makers}
    _print_means("Mean", everything)


def _judged(make: Maker, split: data.Split) -> tuple[float, float]:
    model = make().fit(split.X, split.y)
    shares = model.predict_proba(split.X_test)
    right = model.classes_[shares.argmax(axis=1)] == split.y_test
    return log_loss(split.y_test, shares, labels=model.classes_), float(right.mean())


def _print_means(name: str, results: Mapping[str, list[tuple[float, float]]]) -> None:
    means = (map(mean, zip(*pairs, strict=True)) for pairs in results.values())
    cells = [f"{loss:.3f} ({accuracy:.1%})" for loss, accuracy in means]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def tuning(run: Run) -> None:
    """The adaptive search of given parts against a grid search of SVC."""
    names = data.PAPER if run.quick else TUNED_SETS
    wide = partial(
        TwinClassifierCV,
        strategy=["ovovr", "ovo"],
        learner=["mnp", "twsvm"],
        kernel=["rbf", "laplacian"],
    )
    ours: dict[str, Maker] = {
        "ovovr+mnp": partial(TwinClassifierCV, TwinClassifier()),
        "with lists": wide,
    }
    rows = []
    for name, seed in product(names, range(run.repeats)):
        split = run.read(name, seed=seed)
        rows += against(split, ours, _svc_search(split), 1)
    summarise(rows)


def exhaustive(run: Run) -> None:
    """The exhaustive search against a grid search of SVC, each on the same 20 points."""
    rows = []
    for name in data.PAPER[:2] if run.quick else TUNED_SETS:
        split = run.read(name)
        grid = {"learner__c": PENALTIES, "gamma": _gammas(split)}
        ours = {"exhaustive": partial(TwinClassifierCV, param_grid=grid, search="exhaustive")}
        rows += against(split, ours, _svc_search(split), run.repeats)
    summarise(rows)


def _gammas(split: data.Split) -> list[float]:
    return [factor * scale_gamma(split.X) for factor in GAMMA_FACTORS]


def _svc_search(split: data.Split) -> dict[str, Maker]:
    grid = {"C": PENALTIES, "gamma": _gammas(split)}
    return {"GridSearchCV(SVC)": partial(GridSearchCV, SVC(), grid, n_jobs=-1)}


TUNING = portfolio, portfolio_large, probabilities, tuning, exhaustive
