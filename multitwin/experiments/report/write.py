"""`write_report`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from multitwin.experiments.report import TITLE
from multitwin.experiments.report.folder import publish
from multitwin.experiments.report.render import render_report
from multitwin.experiments.report.study import Study
from multitwin.experiments.results import completed, results_file


def write_report(
    results: pd.DataFrame,
    folder: str | PathLike[str],
    *,
    metric: str | None = None,
    control: str | None = None,
    names: Mapping[str, str] | None = None,
    title: str = TITLE,
) -> Path:
    """Write the tables, the figures, `experiments.tex` and `report.html`, and return the last.

    Every score gets a table. Ranks and figures use `metric`, by default the first score. `control`
    is compared with every other model; by default it is the study's own. `names` gives models and
    data sets other names, everywhere but in `results.csv`.

    The unedited files of an earlier report in the folder are replaced, and no other file is
    touched. An earlier `results.csv` with other results is moved to `.backups/`, with a warning.
    """
    publish(Path(folder), report_files(results, Study.of(results, metric, control, names), title))
    return Path(folder, "report.html")


def report_files(results: pd.DataFrame, study: Study, title: str) -> dict[str, bytes]:
    return {"results.csv": results_file(completed(results)), **render_report(study, title)}
