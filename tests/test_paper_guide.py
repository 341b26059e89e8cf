"""Runs the code and the commands of docs/paper.md."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from reports import pdf_text, table_in
from scipy.optimize import minimize
from sklearn.datasets import make_blobs
from typer.testing import CliRunner

import multitwin
from multitwin.cli import app
from multitwin.experiments import read_results

PAGE = (Path(__file__).parents[1] / "docs/paper.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
COMMANDS = re.findall(r"```sh\nmultitwin (.*?)```", PAGE.replace("\\\n", ""), re.DOTALL)
OURS = "BTSVM (ours)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for line in COMMANDS:
            assert CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).exit_code == 0
    return folder


def test_every_block_is_run():
    assert 2 * (len(FILES) + len(COMMANDS)) == PAGE.count("```")


def test_the_learner_weighs_both_classes_the_same(folder):
    learner = runpy.run_path(folder / "balanced.py")["BalancedTWSVM"](c=2)
    X, y = make_blobs([6, 18], cluster_std=3, random_state=0)
    model = multitwin.build("ovo", learner, kernel="linear", tol=1e-9).fit(X, y)
    A, B = (np.column_stack([X, np.ones(24)])[y == k] for k in (0, 1))

    def objective(z):
        u, slacks = z[:3], z[3:]
        return 0.05 * u @ u + np.sum((A @ u) ** 2) / 2 + 2 / 3 * slacks.sum()

    margins = {"type": "ineq", "fun": lambda z: z[3:] - 1 - B @ z[:3]}
    bounds = [(None, None)] * 3 + [(0, None)] * 18
    best = minimize(objective, np.ones(21), bounds=bounds, constraints=margins, tol=1e-12)
    assert model.planes_[0].objective == pytest.approx(best.fun, rel=1e-5)


def test_the_command_writes_the_whole_section(folder):
    results = read_results(folder / "study")
    assert list(results["model"].unique()) == [OURS, "TWSVM", "LSTSVM", "SVC"]
    assert results[["error", "score_errors"]].isna().all(axis=None)
    assert (results["gmean"] > 0.6).all()
    document = (folder / "study/experiments.tex").read_text("utf-8")
    tables = "datasets grids score-gmean control friedman parameters noise ndc-time training-time"
    assert set(tables.split()) <= set(re.findall(r"\\label\{tab:(.*)\}", document))
    figures = set(re.findall(r"\\includegraphics\[.*\]\{(.*)\}", document))
    assert {"sensitivity-search-1.pdf", "noise-label_noise.pdf", "ndc-time.pdf"} <= figures
    assert all((folder / "study" / name).exists() for name in figures)
    assert "2 splits (stratified hold-outs of 30\\% of the rows)" in document
    assert "use the ovo strategy and the rbf kernel" in document
    assert "adaptive search by G-mean on 5 folds" in document
    assert table_in(folder / "study/grids.md")["SVC"] == [
        "C ∈ {2⁻⁵, 2⁻³, …, 2⁵}; gamma ∈ {2⁻⁷, 2⁻⁵, …, 2³}"
    ]


def test_the_section_compiles(folder):
    assert f"{OURS} against each other model" in pdf_text(folder / "study")


def test_the_report_is_rebuilt_by_another_score_and_name(folder):
    before = table_in(folder / "study/score-accuracy.md")
    assert table_in(folder / "by-accuracy/score-accuracy.md")["WDBC"] == before["breast_cancer"]
    assert "Accuracy is compared" in (folder / "by-accuracy/experiments.tex").read_text("utf-8")


def test_the_python_version(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    runpy.run_path("study.py")
    assert list(table_in(folder / "second-study/control.md")) == [f"{OURS} against", "TWSVM", "SVC"]
    assert list(table_in(folder / "by-f1/control.md")) == ["SVC against", OURS, "TWSVM"]
