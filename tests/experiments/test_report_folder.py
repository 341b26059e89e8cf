"""A folder holds one whole study, and a study costs nobody a file."""

import json
import os
import pkgutil
import shutil
from itertools import count
from pathlib import Path

import pytest
from sklearn.datasets import load_iris
from typer.testing import CliRunner

from multitwin.cli import app
from multitwin.experiments import ablate, read_results, write_report

IRIS = load_iris(as_frame=True).frame
SMALL_STUDY = {"results.csv", "report.html", "training-time.pdf", "training-time.png"}
SMALL_STUDY |= {"experiments.tex", "datasets.md", "datasets.tex"}
SMALL_STUDY |= {"training-time.md", "training-time.tex"}
SMALL_STUDY |= {f"score-accuracy.{suffix}" for suffix in ("md", "tex", "csv")}
OTHERS = {"notes.txt": b"a", "score-mine.csv": b"b", "heat-map-2024.png": b"c"}
OTHERS |= {"sensitivity.png": b"d", "score-mine.md": b"e", "score-mine.tex": b"f"}


@pytest.fixture(scope="module")
def large():
    options = {"strategies": ["ovo", "ova"], "learners": "mnp", "repeats": 1, "n_jobs": 1}
    return ablate(["iris", "wine"], progress=False, **options)


@pytest.fixture(scope="module")
def small(large):
    return large[:1].drop(columns=["balanced_accuracy", "f1_macro"])


@pytest.fixture(scope="module")
def written(large, tmp_path_factory):
    return write_report(large, tmp_path_factory.mktemp("large")).parent


@pytest.fixture
def study(written, tmp_path):
    return shutil.copytree(written, tmp_path / "study")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def visible(folder):
    return {name for name in contents(folder) if not name.startswith((".", "cells"))}


def multitwin(line):
    return CliRunner().invoke(app, [*line.split(), "--jobs", "1"], catch_exceptions=False)


def test_a_second_study_leaves_its_own_files_and_other_peoples(study, small):
    assert {"ranks.md", "heat-map.pdf", "score-f1_macro.csv"} <= visible(study)
    for name, content in OTHERS.items():
        (study / name).write_bytes(content)
    write_report(small, study)
    assert visible(study) == SMALL_STUDY | set(OTHERS)
    assert contents(study).items() >= OTHERS.items()


@pytest.mark.parametrize("name", ["released-v1/study", "released-study-v2"])
def test_results_without_a_manifest_are_not_replaced(name, small, tmp_path):
    released = Path(__file__).parent.parent / "data" / name
    study = shutil.copytree(released, tmp_path / "study")
    with pytest.raises(ValueError, match=r"would replace .*results\.csv"):
        write_report(small, study)
    assert contents(study) == contents(released)


@pytest.mark.parametrize("manifest", [None, "", "[1]", "{}"])
def test_edited_file_is_named_and_kept_without_a_valid_manifest(study, large, manifest):
    (study / "experiments.tex").write_text("% edited")
    os.utime(study / "experiments.tex", (0, 0))
    (study / ".multitwin-report.json").unlink()
    if manifest is not None:
        (study / ".multitwin-report.json").write_text(manifest)
    before = contents(study)
    with pytest.raises(ValueError, match=r"would replace .*experiments\.tex"):
        write_report(large, study)
    assert contents(study) == before


def test_an_edited_file_is_the_users(study, large, small):
    (study / "ranks.tex").write_text("mine")
    before = contents(study)
    with pytest.raises(ValueError, match=r"would replace .*ranks\.tex"):
        write_report(large, study)
    assert contents(study) == before
    write_report(small, study)
    assert visible(study) == {*SMALL_STUDY, "ranks.tex"}


def test_rewriting_the_same_results_makes_no_backup(study):
    write_report(read_results(study), study, metric="f1_macro")
    assert not (study / ".backups").exists()


def test_results_of_each_different_study_are_kept(study, small):
    replaced = []
    for number, results in enumerate([small, small.assign(accuracy=0.5), small.assign(seed=1)], 1):
        replaced.append((study / "results.csv").read_bytes())
        with pytest.warns(UserWarning, match=rf"kept as .*results-{number}\.csv"):
            write_report(results, study)
    assert contents(study / ".backups") == {
        f"results-{number}.csv": content for number, content in enumerate(replaced, 1)
    }


def test_ablate_command_backs_up_another_study_but_not_a_resumed_or_widened_one(command):
    options = "--out study --strategy ovo --baseline none --jobs 1 --score accuracy"
    command(f"ablate wine {options} --learner twsvm --repeats 1")
    assert "0 cells to run" in command(f"ablate wine {options} --learner twsvm --repeats 1").err
    command(f"ablate wine {options},gmean --learner twsvm,mnp --repeats 2")
    assert not Path("study/.backups").exists()
    wine_results = Path("study/results.csv").read_bytes()
    assert "kept as" in command(f"ablate iris {options} --learner twsvm --repeats 1").err
    assert contents(Path("study/.backups")) == {"results-1.csv": wine_results}


def test_a_manifest_cannot_reach_outside_its_folder(study, small):
    manifest = json.loads((study / ".multitwin-report.json").read_text())
    shutil.copy(study / "ranks.md", study.parent)
    manifest["../ranks.md"] = manifest["ranks.md"]
    (study / ".multitwin-report.json").write_text(json.dumps(manifest))
    write_report(small, study)
    assert (study.parent / "ranks.md").exists()


@pytest.mark.parametrize(
    ("step", "failing"),
    [("pathlib.Path.write_bytes", 3), ("matplotlib.figure.Figure.savefig", 1)]
    + [("pathlib.Path.replace", failing) for failing in (0, 5, 24)],
)
def test_a_failure_at_any_step_leaves_the_old_study_whole(study, small, monkeypatch, step, failing):
    before, calls, working = contents(study), count(), pkgutil.resolve_name(step)

    def flaky(*arguments, **options):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return working(*arguments, **options)

    monkeypatch.setattr(step, flaky)
    with pytest.raises(OSError, match="No space"):
        write_report(small, study)
    assert contents(study) == before


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("results.csv", "ablate results.csv --out ."),
        ("results.csv", "ablate iris --out ."),
        ("score-accuracy.csv", "ablate score-accuracy.csv --out ."),
        ("results.csv", "ablate data.csv --test results.csv --out ."),
        ("rbf/results.csv", "reproduce tomar2015 --data rbf --out . --quick"),
    ],
)
def test_a_command_refuses_before_it_trains(name, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rbf").mkdir()
    for path in name, "data.csv":
        IRIS.to_csv(path, index=False)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=rf"would replace.* {name}"):
        multitwin(command)
    assert contents(tmp_path) == before


def test_an_earlier_studys_file_is_not_replaced_while_it_is_an_input(study, monkeypatch):
    monkeypatch.chdir(study.parent)
    Path("link.csv").hardlink_to(study / "score-f1_macro.csv")
    with pytest.raises(ValueError, match=r"would replace the input link\.csv"):
        multitwin("ablate link.csv --target model --score accuracy --out study")


def test_a_second_reproduction_leaves_no_report_of_the_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IRIS[::3].to_csv("iris.csv", index=False)
    multitwin("reproduce tomar2015 --data . --out out --quick --kernel linear")
    linear_results = Path("out/linear/results.csv").read_bytes()
    multitwin("reproduce tomar2015 --data . --out out --quick --kernel rbf")
    assert contents(tmp_path / "out/.backups") == {"linear/results-1.csv": linear_results}
    assert {name.partition("/")[0] for name in visible(tmp_path / "out")} == {
        "comparison.md",
        "rbf",
    }
