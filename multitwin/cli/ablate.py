"""`multitwin ablate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from multitwin.cli import axes
from multitwin.cli.axes import Names
from multitwin.cli.notes import load_aloud
from multitwin.cli.options import Reading, reads_files
from multitwin.cli.studies import Control, Title, show
from multitwin.experiments.report import TITLE

Seed = Annotated[int, Option(min=0, help="Seeds the splits, the noise and the models.")]
Jobs = Annotated[int, Option(help="Local processes; -1 is one for each core.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]


def _axis(text: str, default: str | bool = False, metavar: str = "NAMES") -> Any:
    return Option(help=text, show_default=default, metavar=metavar)


@reads_files
def ablate(
    out: Annotated[Path, Option(help="The folder for the report. A second run resumes from it.")],
    data: Annotated[
        Names, Argument(help="Files, or iris, wine, digits, breast_cancer or openml:NAME.")
    ] = None,
    strategy: Annotated[Names, _axis("Strategies, or none.", "all")] = None,
    learner: Annotated[Names, _axis("Learners, or FILE.py that defines one.", "all")] = None,
    solver: Annotated[Names, _axis("Solvers.", "auto")] = None,
    kernel: Annotated[Names, _axis("Kernels.", "rbf")] = None,
    param: Annotated[
        list[str] | None, _axis("A further axis, such as c=1,10.", metavar="NAME=VALUES")
    ] = None,
    preset: Annotated[Names, _axis("Published models to add.")] = None,
    baseline: Annotated[Names, _axis("svc, multi-svm or none.", "svc")] = None,
    control: Control = None,
    tune: Annotated[bool, Option("--tune", help="Tune each model on its training rows.")] = False,
    grid: Annotated[
        Names, _axis("Tune over these, such as c=2^-5..2^5.", "each part's own", "NAME=VALUES")
    ] = None,
    tune_score: Annotated[
        str | None, Option(metavar="NAME", help="Tune by this score.", show_default="accuracy")
    ] = None,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Tune over every point of the grid.")
    ] = False,
    folds: Annotated[int | None, Option(min=2, help="K-fold in place of hold-outs.")] = None,
    repeats: Annotated[
        int | None, Option(min=1, help="Repeats.", show_default="5 hold-outs or 1 k-fold")
    ] = None,
    test_size: Annotated[float, Option(help="The share of rows that a hold-out tests.")] = 0.3,
    test: Annotated[Path | None, Option(help="Test on this file; DATA is one to train on.")] = None,
    label_noise: Annotated[
        Names, _axis("Shares of wrong training labels, such as 0.1 or minority:0.2.", "0", "LEVELS")
    ] = None,
    feature_noise: Annotated[Names, _axis("Noise, in column deviations.", "0", "LEVELS")] = None,
    ndc: Annotated[
        Names, _axis("Also time fits on so many generated rows.", metavar="ROWS")
    ] = None,
    score: Annotated[
        Names,
        _axis("gmean, specificity or scikit-learn's; the first ranks.", "accuracy and two more"),
    ] = None,
    positive: Annotated[
        Names, _axis("The positive one of two classes.", "the rarer", "[DATA=]LABEL")
    ] = None,
    title: Title = TITLE,
    quick: Annotated[bool, Option("--quick", help="Only two hold-outs, or one k-fold.")] = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Compare strategies, learners, solvers and kernels on the same splits, and write a report.

    NAMES, VALUES, LEVELS and ROWS may be several, with commas between them.

    To show a strategy, learner, preset or baseline by another name, write "SHOWN=NAME".
    """
    from multitwin.experiments.ablation import run
    from multitwin.experiments.ablation.sources import load_test_file
    from multitwin.experiments.report.folder import check_folder, publish
    from multitwin.experiments.report.render import sure_names
    from multitwin.experiments.report.study import Study
    from multitwin.experiments.report.write import report_files

    data, scores = data or [], axes.names(score, run.SCORES)
    if test and (len(data) != 1 or folds or repeats):
        raise ValueError("--test goes with one training file, and without --folds or --repeats.")
    inputs = [Path(source) for source in (*data, test) if source]
    check_folder(out, sure_names(scores), inputs)
    loaded = [load_aloud(source, reading) for source in data]
    tuner = {"scoring": tune_score} if tune_score else {}
    if exhaustive:
        tuner["search"] = "exhaustive"
    results = run.ablate(
        {each.name: (each, load_test_file(test, each, **reading)) for each in loaded}
        if test
        else loaded,
        strategies=axes.parts(strategy, None, "strategy"),
        learners=axes.parts(learner, None, "learner"),
        solvers=axes.names(solver, "auto"),
        kernels=axes.names(kernel, "rbf"),
        params=axes.parameter_axes(param, "--param"),
        presets=axes.parts(preset, ()),
        baselines=axes.parts(baseline, "svc"),
        control=control,
        tune=tuner or tune,
        grid=axes.parameter_axes(grid, "--grid"),
        cv=folds,
        repeats=repeats or (2 if quick and not folds else None),
        test_size=test_size,
        label_noise=axes.levels(label_noise),
        feature_noise=axes.levels(feature_noise),
        ndc=axes.row_counts(ndc),
        scoring=scores,
        positive=axes.positives(positive, [each.name for each in loaded]),
        random_state=seed,
        store=out / "cells",
        n_jobs=jobs,
        scheduler=scheduler,
    )
    study = Study.of(results)
    publish(out, report_files(results, study, title))
    show(study, out)
    if results["error"].notna().all():
        raise ValueError("every cell failed.")
