"""Times contenders in turns, and prints how they compare."""

import re
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from random import Random
from statistics import geometric_mean, mean, median
from typing import Any

import attrs
from sklearn.svm import SVC

from benchmarks.data import Split

type Maker = Callable[[], Any]

_WARM_UP_ROWS = 30_000
# Short runs are repeated until they fill this time, since one alone is mostly noise.
_LEAST_SECONDS = 1.0


@attrs.frozen
class Result:
    name: str
    seconds: float
    accuracy: float | None = None
    residual: float | None = None
    megabytes: float | None = None
    """The process's peak resident memory during a run, data and libraries included."""


@attrs.frozen
class Comparison:
    case: str
    ours: Result
    peer: Result

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds


def svcs(**parameters: Any) -> dict[str, Maker]:
    """scikit-learn's SVC and, if it is installed, Intel's."""
    parameters = {"C": 10, "cache_size": 2000} | parameters
    makers: dict[str, Maker] = {"SVC": partial(SVC, **parameters)}
    if find_spec("sklearnex"):
        from sklearnex.svm import SVC as IntelSVC

        makers["Intel SVC"] = partial(IntelSVC, **parameters)
    return makers


def race(
    data: Split, makers: Mapping[str, Maker], repeats: int, *, predict: bool = True
) -> dict[str, Result]:
    """Each contender's median time for `fit`, and for `predict` too unless that is turned off."""
    for make in makers.values():
        step = 1 if len(data.y) < 2 * _WARM_UP_ROWS else 4 * len(data.y) // _WARM_UP_ROWS
        make().fit(data.X[::step], data.y[::step]).predict(data.X_test[:100])
    runs: dict[str, list[Result]] = {name: [] for name in makers}
    order, began = Random(0), time.perf_counter()
    while min(map(len, runs.values())) < repeats or time.perf_counter() - began < _LEAST_SECONDS:
        # Threads that one contender leaves spinning would otherwise always slow the same next one.
        for name in order.sample(list(makers), len(makers)):
            runs[name].append(timed(name, makers[name], data, predict=predict))
    return {
        name: attrs.evolve(results[-1], seconds=median(result.seconds for result in results))
        for name, results in runs.items()
    }


def against(
    data: Split,
    ours: Mapping[str, Maker],
    peers: Mapping[str, Maker],
    repeats: int,
    *,
    predict: bool = True,
) -> list[Comparison]:
    """Compare, and print the rows."""
    return [show(row) for row in compare(data, ours, peers, repeats, predict=predict)]


def compare(
    data: Split,
    ours: Mapping[str, Maker],
    peers: Mapping[str, Maker],
    repeats: int,
    *,
    predict: bool = True,
) -> list[Comparison]:
    """Each of our models beside the fastest peer."""
    results = race(data, {**ours, **peers}, repeats, predict=predict)
    best = min((results[name] for name in peers), key=lambda result: result.seconds)
    return [Comparison(data.name, results[name], best) for name in ours]


def in_turns(
    case: str, calls: Sequence[Callable[[], Any]], repeats: int, name: str = "ovovr+mnp"
) -> None:
    """Compare a call of ours with one that does the same with `SVC`, and print the row."""
    turns = [[timeit.timeit(call, number=1) for call in calls] for _ in range(repeats + 1)]
    ours, peer = map(median, zip(*turns[1:], strict=True))
    show(Comparison(case, Result(name, ours), Result("SVC", peer)))


def heading(title: str) -> None:
    print(f"\n## {title}\n")
    print(
        "| Data | Model | Time | Peer | Its time | Ratio | Accuracy | Peer's | Residual | Peak MB |"
    )
    print("|---|---|--:|---|--:|--:|--:|--:|--:|--:|", flush=True)


def show(row: Comparison) -> Comparison:
    ours, peer = row.ours, row.peer
    cells = [row.case, ours.name, _duration(ours.seconds), peer.name, _duration(peer.seconds)]
    cells += [f"{row.ratio:.2f}×", _cell(ours.accuracy, ".2%"), _cell(peer.accuracy, ".2%")]
    cells += [_cell(ours.residual, ".1e"), _cell(ours.megabytes, ",.0f")]
    print(f"| {' | '.join(cells)} |", flush=True)
    return row


def summarise(rows: Sequence[Comparison], scope: str = "") -> None:
    """One line for each of our models, over the data sets."""
    print()
    for name in dict.fromkeys(row.ours.name for row in rows):
        own = [row for row in rows if row.ours.name == name]
        ratios = [row.ratio for row in own]
        ours, peer = (mean(getattr(row, side).accuracy for row in own) for side in ("ours", "peer"))
        total = sum(row.peer.seconds for row in own) / sum(row.ours.seconds for row in own)
        print(
            f"- {name}{scope}: geometric mean {geometric_mean(ratios):.2f}×, "
            f"least {min(ratios):.2f}×, "
            f"in total {total:.2f}×; mean accuracy {ours:.2%} against {peer:.2%}"
        )


def timed(name: str, make: Maker, data: Split, *, predict: bool = True) -> Result:
    with suppress(OSError):  # Only Linux can reset a process's peak memory.
        Path("/proc/self/clear_refs").write_text("5")
    began = time.perf_counter()
    model = make().fit(data.X, data.y)
    fitted = time.perf_counter()
    predicted = model.predict(data.X_test)
    seconds = (time.perf_counter() if predict else fitted) - began
    planes = getattr(getattr(model, "best_estimator_", model), "planes_", [])
    residual = max((plane.residual for plane in planes), default=None)
    return Result(
        name, seconds, float((predicted == data.y_test).mean()), residual, _peak_megabytes()
    )


def _peak_megabytes() -> float | None:
    with suppress(OSError):
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return None


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _cell(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)
