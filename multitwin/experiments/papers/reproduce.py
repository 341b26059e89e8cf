"""Runs a paper's comparison, and sets the figures beside the published ones."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from multitwin.experiments.ablation.data import require_distinct
from multitwin.experiments.ablation.run import SCORES, ablate
from multitwin.experiments.papers.protocol import Effort, Paper
from multitwin.experiments.report.folder import check_folder, publish
from multitwin.experiments.report.render import sure_names
from multitwin.experiments.report.sections.ranks import rank_table, verdict
from multitwin.experiments.report.study import Study
from multitwin.experiments.report.summary import Summary
from multitwin.experiments.report.tables import ReportTable, entries, markdown_text
from multitwin.experiments.report.write import report_files
from multitwin.files import Dataset
from multitwin.files.formats import SUFFIXES


def reproduce(
    paper: Paper,
    data: Path,
    out: Path,
    effort: Effort,
    kernels: Sequence[str],
    load: Callable[[Path], Dataset],
    **options: Any,
) -> str:
    """Write a report for each kernel and `comparison.md`, and return the latter's text.

    `load` reads each file, and `options` go to `ablate`.
    """
    inputs = _files(paper, data)
    names = [f"{kernel}/{name}" for kernel in kernels for name in sure_names(SCORES)]
    check_folder(out, ["comparison.md", *names], inputs)
    datasets = [load(path) for path in inputs]
    files: dict[str, bytes] = {}
    parts = [f"# {paper.title}", effort.describe(), paper.note]
    for kernel in kernels:
        results = ablate(
            datasets,
            strategies=(),
            baselines=paper.estimators(kernel, effort),
            repeats=effort.repeats,
            store=out / "cells",
            **options,
        )
        report = report_files(results, Study.of(results), f"{paper.title}, {kernel} kernel")
        files |= {f"{kernel}/{name}": content for name, content in report.items()}
        parts += _section(Summary(results, "accuracy"), kernel, paper.published.get(kernel, {}))
    text = "\n\n".join(part.strip() for part in parts) + "\n"
    publish(out, files | {"comparison.md": text.encode()})
    return text


def _files(paper: Paper, folder: Path) -> list[Path]:
    """The paper's own data sets, in its order; if we do not know them, every data file."""
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    if not files:
        raise ValueError(f"{folder} holds no data file ({', '.join(sorted(SUFFIXES))}).")
    wanted = list(next(iter(paper.published.values()), ()))
    if not wanted:
        return files
    files = [path for name in wanted for path in files if _name(path) == name]
    found = [_name(path) for path in files]
    if not found:
        raise ValueError(f"{folder} holds none of the paper's data sets: {', '.join(wanted)}.")
    require_distinct("data set", found)
    if missing := [name for name in wanted if name not in found]:
        warnings.warn(f"{folder} lacks these data sets: {', '.join(missing)}.", stacklevel=2)
    return files


def _name(path: Path) -> str:
    return path.name.partition(".")[0]


def _section(summary: Summary, kernel: str, published: Mapping[str, Any]) -> Iterator[str]:
    yield f"## Accuracy (%), {kernel} kernel"
    yield _beside(summary, published).markdown()
    if summary.comparison is not None:
        yield markdown_text(verdict(summary.comparison))
        yield from map(markdown_text, summary.unranked_notes())
        yield rank_table(summary.comparison).markdown()


def _beside(summary: Summary, published: Mapping[str, Any]) -> ReportTable:
    def cell(model: str, datasets: list[str], ours: str) -> str:
        theirs = [published.get(dataset, {}).get(model) for dataset in datasets]
        if None in theirs:
            return ours
        spread = theirs[0][1] if len(theirs) == 1 else math.nan
        return f"{ours} ({summary.unit.text(fmean(mean for mean, _ in theirs), spread)})"

    def measured(dataset: str, model: str) -> str:
        return summary.unit.text(summary.mean.loc[dataset, model], summary.std.loc[dataset, model])

    datasets, models = map(list, summary.mean.axes)
    rows = [[name, *(cell(m, [name], measured(name, m)) for m in models)] for name in datasets]
    if len(datasets) > 1:
        overall = summary.models["score"].map(summary.unit.text)
        rows.append(["Mean", *(cell(model, datasets, overall[model]) for model in models)])
    return ReportTable(entries(["Data set", *models]), [entries(row) for row in rows])
