"""The 30 sets behind the headline figure, with the worst printed first."""

from math import inf

from rich.console import Console
from rich.progress import track

from benchmarks import data
from benchmarks.race import Comparison, Maker, compare, show, summarise, svcs
from benchmarks.run import Run, models

SIZES = {"up to 500 rows": (0, 500), "501 to 2,500 rows": (500, 2500), "more rows": (2500, inf)}


def suite(run: Run) -> None:
    """The three main models on the suite, with rbf, fit + predict."""
    _on_the_suite(run, models("ovovr+mnp", "ovo+twsvm", "ovo+lstsvm"))


def other_pairs(run: Run) -> None:
    """Other fast pairs on the suite, with rbf, fit + predict."""
    _on_the_suite(run, models("ova+mnp", "ovo+tpmsvm"))


def _on_the_suite(run: Run, ours: dict[str, Maker]) -> None:
    rows: list[Comparison] = []
    sizes = {}
    names = data.PAPER if run.quick else data.SUITE
    # The bar is drawn only between sets, since a thread that drew it would disturb the times.
    for name in track(names, console=Console(stderr=True), transient=True, auto_refresh=False):
        split = run.read(name, most_rows=data.MOST_SUITE_ROWS)
        sizes[name] = len(split.y)
        rows += compare(split, ours, svcs(), run.repeats)
    rows.sort(key=lambda row: (list(ours).index(row.ours.name), row.ratio))
    for row in rows:
        show(row)
    summarise(rows)
    for title, (least, most) in SIZES.items():
        summarise([row for row in rows if least < sizes[row.case] <= most], f", {title}")
    summarise([row for row in rows if row.case not in data.SET_ASIDE], ", sets tuned on")
    summarise([row for row in rows if row.case in data.SET_ASIDE], ", sets kept aside")
