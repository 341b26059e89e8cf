"""The learners of multitwin-learners beside `twsvm`, all under `ovo` with the RBF kernel."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, hamming_loss
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

import multitwin
from benchmarks.data import MOST_SUITE_ROWS, SET_ASIDE, SUITE, Split, with_training_rows
from benchmarks.race import Maker, race, svcs
from benchmarks.run import Run
from multitwin.experiments.ablation.noise import Noise

CATALOGUE = (
    *("pin-gtsvm", "rels-tsvm", "iftsvm", "knn-twsvm", "lagrangian-twsvm", "gbtsvm"),
    *("wave-twsvm", "guardian-twsvm", "capped-twsvm", "nu-twsvm", "nu-ptsvm", "nprsvm"),
    *("structural-twsvm", "structural-tpmsvm", "l1-twsvm", "lap-twsvm", "lap-lstsvm"),
)
CLAIM_SETS = (
    *("balance", "contraceptive", "thyroid", "german", "pima"),
    *("vehicle", "segment", "satimage", "phoneme", "waveform"),
)


def _model(name: str, data: Split, **parameters: Any) -> Any:
    """With landmarks where an exact fit would take minutes."""
    if name == "l1-twsvm" and len(data.y) > 300:
        parameters["landmarks"] = 100 * len(np.unique(data.y))
    if name.startswith("lap-") and len(data.y) > 5000:
        parameters["landmarks"] = 2000
    return multitwin.build("ovo", name, **parameters)


def learners(run: Run) -> None:
    """Mean accuracy on the suite with default parameters, and its difference from twsvm's."""
    most_rows = 300 if run.quick else MOST_SUITE_ROWS
    sets = [run.read(name, most_rows=most_rows) for name in SUITE]
    is_aside = np.isin(SUITE, SET_ASIDE)
    print("| Learner | Accuracy | Difference | On the sets kept aside | Worst set |")
    print("|---|--:|--:|--:|---|")
    baseline = None
    for name in "twsvm", *CATALOGUE:
        fitted = (_model(name, data).fit(data.X, data.y) for data in sets)
        scores = 100 * np.array(
            [m.score(d.X_test, d.y_test) for m, d in zip(fitted, sets, strict=True)]
        )
        baseline = scores if baseline is None else baseline
        gains = scores - baseline
        cells = f"{scores.mean():.2f} | {gains.mean():+.2f} | {gains[is_aside].mean():+.2f}"
        print(f"| `{name}` | {cells} | {SUITE[gains.argmin()]} {gains.min():+.1f} |", flush=True)


def learner_times(run: Run) -> None:
    """Each learner's time to fit satimage, over that of an exact twsvm in the same race."""
    data = run.read("satimage", most_rows=1000 if run.quick else None)
    variants = [(name, None) for name in CATALOGUE if name != "l1-twsvm"]
    reduced = [(name, count) for name in CATALOGUE[-3:] for count in (200, 600)]
    print("| Learner | Landmarks | Time | Ratio | Accuracy |\n|---|--:|--:|--:|--:|")
    for name, landmarks in *variants, *reduced:
        makers = {
            "twsvm": partial(multitwin.build, "ovo", "twsvm"),
            name: partial(multitwin.build, "ovo", name, landmarks=landmarks),
        }
        plain, ours = race(data, makers, 1 if run.quick else 5, predict=False).values()
        cells = f"{ours.seconds:.2f} s | {ours.seconds / plain.seconds:.1f}× | {ours.accuracy:.2%}"
        print(f"| `{name}` | {landmarks or ''} | {cells} |", flush=True)


def _as_given(data: Split, rng: np.random.Generator) -> Split:
    return data


def _mislabelled(data: Split, rng: np.random.Generator) -> Split:
    return data._replace(y=Noise(0.2, 0).on_labels(data.y, rng))


def _thinned(data: Split, rng: np.random.Generator) -> Split:
    """Each class but the largest keeps a tenth as many rows as that has, or all that it has."""
    sizes = np.bincount(data.y)
    kept = _some_of_each(
        data.y, np.where(sizes.argmax() == range(len(sizes)), 1, 0.1) * sizes.max(), rng
    )
    return data._replace(X=data.X[kept], y=data.y[kept])


def _few_labelled(data: Split, rng: np.random.Generator) -> Split:
    known = _some_of_each(data.y, np.bincount(data.y) / 10, rng)
    return data._replace(y=np.where(known, data.y, -1))


def _some_of_each(y: Any, counts: Any, rng: np.random.Generator) -> Any:
    chosen = np.zeros(len(y), bool)
    for k, count in enumerate(counts):
        chosen[rng.permutation(np.flatnonzero(y == k))[: max(round(count), 3)]] = True
    return chosen


type Damage = Callable[[Split, np.random.Generator], Split]
_NOISE = "pin-gtsvm iftsvm gbtsvm wave-twsvm guardian-twsvm capped-twsvm fuzzy-twsvm ramp-twsvm"
_CLEAN = "knn-twsvm nu-twsvm nu-ptsvm nprsvm structural-twsvm structural-tpmsvm l1-twsvm"
CLAIMS: dict[str, tuple[Damage, int, str]] = {
    "20% wrong labels": (_mislabelled, 300, _NOISE),
    "10:1 imbalance": (_thinned, 1000, "twsvm,balanced rels-tsvm lagrangian-twsvm iftsvm"),
    "10% labelled": (_few_labelled, 700, "lap-twsvm lap-lstsvm"),
    "Clean": (_as_given, 300, _CLEAN),
}
"""What is done to the training rows, how many there are before it, and who claims to help."""


def learner_claims(run: Run) -> None:
    """Each learner tuned, where it claims to help. Under imbalance the score is mean recall."""
    print("| Training rows | Learner | Score | Difference | Sets ahead, behind | Rows kept |")
    print("|---|---|--:|--:|--:|--:|")
    seeds = range(1 if run.quick else 3)
    for claim, (damage, rows, names) in CLAIMS.items():
        splits = [
            damage(run.read(name, seed=seed, most_rows=rows), np.random.default_rng(seed))
            for name in (CLAIM_SETS[:2] if run.quick else CLAIM_SETS)
            for seed in seeds
        ]
        baseline = None
        for name in "twsvm", *names.split():
            jobs = (delayed(_tuned)(name, data, damage is _thinned) for data in splits)
            scores, kept = 100 * np.reshape(Parallel(-1)(jobs), (-1, len(seeds), 2)).mean(axis=1).T
            baseline = scores if baseline is None else baseline
            gains = scores - baseline
            error = gains.std(ddof=1) / len(gains) ** 0.5
            cells = f"{scores.mean():.1f} | {gains.mean():+.1f} ± {error:.1f}"
            record = f"{(gains > 0).sum()}, {(gains < 0).sum()}"
            print(f"| {claim} | `{name}` | {cells} | {record} | {kept.mean():.0f}% |", flush=True)


def _tuned(name: str, data: Split, by_recall: bool) -> tuple[float, float]:
    """Its score on the test rows, and its planes' points as a share of the training rows."""
    warnings.filterwarnings("ignore", "The (least populated class|classes)")
    name, _, class_weight = name.partition(",")
    model = _model(name, data, unlabelled=-1, class_weight=class_weight or None)
    scoring = "balanced_accuracy" if by_recall else None
    search = multitwin.TwinClassifierCV(model, cv=3, scoring=scoring).fit(data.X, data.y)
    score = balanced_accuracy_score if by_recall else accuracy_score
    points = search.best_estimator_.fitted_.planes.points
    return score(data.y_test, search.predict(data.X_test)), len(points) / len(data.y)


def multi_label(run: Run) -> None:
    """Fit and predict ten labels, beside an `SVC` for each label. All have default parameters."""
    print("| Data | Training rows | Model | Time | Ratio | Hamming loss | Micro F1 |")
    print("|---|--:|---|--:|--:|--:|--:|")
    peers = {name: partial(_each_label, make) for name, make in svcs(C=1, cache_size=200).items()}
    makers: dict[str, Maker] = {"multitwin": multitwin.MultiLabelTwinClassifier, **peers}
    sizes = (300,) if run.quick else (300, 2000, 7000)
    letters = (_letter_groups(run, rows) for rows in sizes)
    for data in *map(_topics, sizes), *letters:
        results = race(data, makers, run.repeats)
        for name, result in results.items():
            predicted = makers[name]().fit(data.X, data.y).predict(data.X_test)
            cells = f"{result.seconds:.3f} s | {result.seconds / results['multitwin'].seconds:.2f}×"
            f1 = f1_score(data.y_test, predicted, average="micro")
            scores = f"{hamming_loss(data.y_test, predicted):.3f} | {f1:.3f}"
            print(f"| {data.name} | {len(data.y):,} | {name} | {cells} | {scores} |", flush=True)


def _each_label(make: Callable[[], Any]) -> Any:
    return OneVsRestClassifier(make())


def _topics(rows: int) -> Split:
    X, y = make_multilabel_classification(
        with_training_rows(rows), 50, n_classes=10, random_state=0
    )
    return Split(
        "topics",
        *train_test_split(StandardScaler().fit_transform(X), y, train_size=rows, random_state=0),
    )


def _letter_groups(run: Run, rows: int) -> Split:
    """Each label is a random quarter of the 26 letters."""
    data = run.read("letter", most_rows=rows)
    groups = (np.random.default_rng(0).random((26, 10)) < 0.25).astype(int)
    return data._replace(name="letter groups", y=groups[data.y], y_test=groups[data.y_test])


LEARNERS = learners, learner_times, learner_claims, multi_label
