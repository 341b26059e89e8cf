import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from typer.testing import CliRunner

from multitwin.cli import app
from multitwin.experiments.ablation.sources import load_dataset
from multitwin.experiments.papers.protocol import FULL

IRIS = datasets.load_iris(as_frame=True).frame
ONE_MODEL = ["--strategy", "ova", "--learner", "lstsvm", "--score", "accuracy"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_iris(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    IRIS.to_csv("data/iris.csv", index=False)


def multitwin(*arguments):
    return CliRunner().invoke(app, [*arguments, "--jobs", "1"], catch_exceptions=False).output


def test_ablate_prints_its_table_writes_its_report_and_resumes(tmp_path):
    command = ["ablate", "data/iris.csv", "wine", "--out", "out", "--quick", *ONE_MODEL]
    command += ["--param", "c=1,2e0", "--param", "rule=margin,published"]
    output = multitwin(*command)
    results = pd.read_csv("out/results.csv")
    assert len(results) == 2 * 2 * (4 + 1)
    assert (results["accuracy"] > 0.8).all()
    assert f"{100 * results.groupby('model')['accuracy'].mean()['svc']:.2f}" in output
    assert "Friedman" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "0 cells to run, 20 already stored" in multitwin(*command)


def test_ablate_matches_a_test_files_columns_by_name():
    IRIS.iloc[::10, ::-1].to_csv("test.csv", index=False)
    multitwin("ablate", "data/iris.csv", "--test", "test.csv", "--out", "out", *ONE_MODEL)
    assert list(pd.read_csv("out/results.csv")["accuracy"] > 0.9) == [True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--param", "c"], "NAME=VALUES"),
        (["--label-noise", "some"], "levels are numbers"),
        (["--baseline", "svm"], "svc, multi-svm"),
        (["--test", "data/iris.csv"], "training file"),
    ],
)
def test_ablate_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        multitwin("ablate", "iris", "--out", "out", *options)


@pytest.mark.parametrize(("name", "asked"), [("cars", {"name": "cars"}), ("61", {"data_id": 61})])
def test_openml_goes_through_scikit_learns_loader(monkeypatch, name, asked):
    calls = []

    def fetch_openml(*, return_X_y, **which):
        calls.append(which)
        return IRIS.iloc[:, :4], IRIS["target"].astype(str).astype("category")

    monkeypatch.setattr(datasets, "fetch_openml", fetch_openml)
    multitwin("ablate", f"openml:{name}", "--out", "out", "--repeats", "1", *ONE_MODEL)
    assert calls == [asked]
    assert pd.read_csv("out/results.csv")["accuracy"].min() > 0.9


def test_a_file_named_like_a_bundled_set_is_reached_by_its_path():
    IRIS.iloc[::2].to_csv("wine", index=False)
    assert (len(load_dataset("./wine").y), len(load_dataset("wine").y)) == (75, 178)


def test_the_full_grid_is_the_papers():
    assert np.prod([len(values) for values in FULL.grid("mnp-ksvc", "rbf").values()]) == 257_049


def test_du2021_sets_our_cells_beside_the_published_ones(tmp_path):
    with pytest.warns(UserWarning, match="lacks these data sets: balance"):
        output = multitwin("reproduce", "du2021", "--data", "data", "--quick", "--kernel", "rbf")
    out = tmp_path / "reproduce-du2021-quick"
    ours = pd.read_csv(out / "rbf/results.csv", index_col="model")["accuracy"]
    assert list(ours.index[-3:]) == ["mnp-ksvc", "svc", "default"]
    assert (ours > 0.85).all()
    assert f"| {100 * ours['mnp-ksvc']:.2f} (98.04 ± 1.47) |" in output
    assert (out / "comparison.md").read_text("utf-8") in output


def test_tomar2015_says_that_we_lack_its_numbers(tmp_path):
    output = multitwin("reproduce", "tomar2015", "--data", "data", "--quick", "--kernel", "linear")
    assert "We lack this paper's numbers" in output
    ours = pd.read_csv("reproduce-tomar2015-quick/linear/results.csv", index_col="model")
    assert ours["accuracy"].notna().sum() == 7
    assert ours.loc["dag-mlstsvm", "accuracy"] > 0.9


def test_reproduce_names_the_data_sets_that_it_wants(tmp_path):
    (tmp_path / "data/iris.csv").rename("data/other.csv")
    with pytest.raises(ValueError, match="none of the paper's data sets: balance"):
        multitwin("reproduce", "du2021", "--data", "data")


def test_importing_the_workbench_and_the_commands_loads_nothing_heavy():
    code = "import sys, multitwin.experiments, multitwin.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"matplotlib", b"dask"} & set(loaded.split())


def test_svc_runs_with_rbf_beside_a_kernel_that_it_lacks(command):
    command("ablate iris --strategy ovo --learner mnp --kernel exponential --jobs 1 --out s")
    results = pd.read_csv("s/results.csv")
    assert set(results["model"]) == {"ovo+mnp", "svc rbf"}
    assert results["error"].isna().all()
