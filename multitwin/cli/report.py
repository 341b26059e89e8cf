"""`multitwin report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from multitwin.cli.options import Reading, reads_results
from multitwin.cli.studies import Control, Title, assignment, show
from multitwin.experiments.report import TITLE


@reads_results
def report(
    results: Annotated[Path, Argument(help="A study's results.csv, or its folder.")],
    out: Annotated[Path, Option(help="The folder for the report. It may be the study's own.")],
    control: Control = None,
    score: Annotated[
        str | None, Option(metavar="NAME", help="The score that ranks.", show_default="the first")
    ] = None,
    name: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Rename a model or a data set. Repeat for more."),
    ] = None,
    title: Title = TITLE,
    *,
    reading: Reading,
) -> None:
    """Write a study's report again, with another control, score or names. Nothing is trained."""
    from multitwin.experiments.report.folder import check_folder, publish
    from multitwin.experiments.report.study import Study
    from multitwin.experiments.report.write import report_files
    from multitwin.experiments.results import read_results, results_path

    source = results_path(results)
    table = read_results(source, **reading)
    known = table[["dataset", "model", "learner", "preset"]].stack().dropna().unique()
    names = dict(assignment(each, known, "model or data set") for each in name or [])
    study = Study.of(table, score, control, names)
    files = report_files(table, study, title)
    own = out / "results.csv"
    if own.exists() and own.samefile(source):
        publish(out, files, kept=[own.name])
    else:
        check_folder(out, files, [source])
        publish(out, files)
    show(study, out)
