"""From results.csv back to a report."""

import math
import shutil
from pathlib import Path

import pandas as pd
import pytest
from reports import table_in

from multitwin.experiments import ablate, read_results, write_report
from multitwin.experiments.ablation.store import Store
from multitwin.experiments.columns import PER_ROW
from multitwin.experiments.results import completed, results_file

DATA = Path(__file__).parents[1] / "data"
FIRST = DATA / "released-v1/study"
SECOND = DATA / "released-study-v2"


@pytest.fixture(scope="module")
def results():
    table = ablate(
        {"NA": "iris", "=1+1": "wine", "007": "breast_cancer"},
        strategies="ovo",
        learners={'-a, "b"; 5%': "lstsvm", "None": "twsvm"},
        params={"ridge": [0.5], "rule": ["margin"]},
        grid={"c": [1.0, 2.0]},
        scoring={"@mine": "gmean", "neg_log_loss": "neg_log_loss"},
        label_noise=[0, {"minority": 0.1}],
        repeats=1,
        n_jobs=1,
        progress=False,
    )
    table.at[0, "chosen"] = {"cap": math.inf, "kernel": None}
    return completed(table).drop(columns=list(PER_ROW))


def assert_same(read, results):
    def plain(table):
        return table.astype(object).where(table.notna(), None).to_dict("records")

    assert plain(read[results.columns]) == plain(results)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text, _: text,
        lambda text, _: "\ufeff" + text.replace("True", "TRUE").replace("False", "FALSE"),
        lambda _, table: table.to_csv(),
        lambda _, table: table.to_csv(sep=";", decimal=",", index=False),
        lambda _, table: table.iloc[:, ::-1].to_csv(sep="\t", index=False),
    ],
    ids=["as written", "by Excel", "by pandas", "with decimal commas", "reordered"],
)
def test_the_table_comes_back_whole(results, saved, tmp_path):
    text = saved(results_file(results).decode(), results)
    (tmp_path / "results.csv").write_bytes(text.encode())
    assert_same(read_results(tmp_path), results)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.drop(columns="model"), "not the results of ablate.*'model'"),
        (lambda table: table.assign(study_format=3), "later version"),
        (lambda table: table.assign(chosen="__import__('os')"), "row 2, column 'chosen'"),
        (lambda table: table.assign(split=[None, *table["split"][1:]]), "row 2 lacks"),
        (lambda table: table.assign(fit_time="soon"), "row 2, column 'fit_time'.* missing$"),
    ],
)
def test_a_damaged_table_is_refused_with_its_place(results, damage, message, tmp_path):
    damage(results).to_csv(tmp_path / "results.csv", index=False)
    with pytest.raises(ValueError, match=f"results.csv: .*{message}"):
        read_results(tmp_path)


@pytest.mark.parametrize("study", [FIRST, SECOND], ids=["format 1", "format 2"])
def test_a_released_study_opens_whole(study):
    plain = pd.read_csv(study / "results.csv", dtype={"positive_class": str})
    read = read_results(study)
    kept = plain.drop(columns=["chosen", "grid", "sensitivity", "study_format"], errors="ignore")
    assert_same(read, kept)
    assert list(read["chosen"].map(str)) == list(plain["chosen"])
    cells = [Store(study / "cells").load(path.stem) for path in (study / "cells").iterdir()]
    assert sorted(cell.fit_time for cell in cells) == sorted(plain["fit_time"])


def test_a_study_of_the_first_release_gets_a_control_and_names_in_its_own_folder(command):
    shutil.copytree(FIRST, "study")
    command("report study --out study --control mnp --name ovo+mnp=Ours --score f1_macro")
    means = pd.read_csv(FIRST / "results.csv").pivot_table("f1_macro", "dataset", "model")
    leads = means["ovo+mnp"] - means["svc"]
    record = [str(count.sum()) for count in (leads > 0, leads == 0, leads < 0)]
    control = table_in(Path("study/control.md"))
    assert (next(iter(control)), control["svc"][:3]) == ("Ours against", record)
    assert Path("study/results.csv").read_bytes() == (FIRST / "results.csv").read_bytes()
    assert table_in(Path("study/training-time.md"))["Model"][0] == "Final fit (s)"


def test_a_header_that_was_retyped_as_words(tmp_path):
    plain = pd.read_csv(FIRST / "results.csv")
    words = plain.rename(columns=lambda name: name.replace("_", " ").title())
    words.to_csv(tmp_path / "results.csv", index=False)
    pd.testing.assert_frame_equal(read_results(tmp_path), read_results(FIRST))


def test_scores_of_format_1_keep_clear_of_other_columns(tmp_path):
    old = pd.read_csv(FIRST / "results.csv")
    old.rename(columns={"accuracy": "Error", "f1_macro": "grid"}).to_csv(tmp_path / "results.csv")
    read = read_results(tmp_path)
    assert list(read["Error"]) == list(old["accuracy"])
    assert list(read["grid_score"]) == list(old["f1_macro"])


def test_an_edited_table_is_reported_in_its_folder_and_stays_the_users(results, command):
    write_report(results[:1], "study")
    results[:2].to_csv("study/results.csv", sep=";")
    edited = Path("study/results.csv").read_bytes()
    assert "None" in command("report study --out study").out
    with pytest.raises(ValueError, match="would replace"):
        write_report(results[:1], "study")
    assert Path("study/results.csv").read_bytes() == edited


def test_a_search_of_format_1_is_not_passed_off_as_one_fit(tmp_path):
    old = pd.read_csv(FIRST / "results.csv")
    old.loc[old["model"] == "svc", ["chosen", "fit_time"]] = "{'C': 0.25, 'gamma': 0.3}", 9.0
    old.loc[0, "accuracy"] = -math.inf
    old.to_csv(tmp_path / "old.csv", index=False)
    write_report(read_results(tmp_path / "old.csv"), tmp_path)
    times = table_in(tmp_path / "training-time.md")
    assert times["Model"][:2] == ["Final fit (s)", "Search and final fit (s)"]
    assert times["svc"][:2] == ["–", "9.00"]
    assert table_in(tmp_path / "parameters.md")["iris"] == ["2⁻², 0.3"]
    assert table_in(tmp_path / "score-accuracy.md")["iris"][0] == "failed"


def test_a_users_own_section_beside_a_study_of_format_1_is_not_taken_for_ours(command):
    shutil.copytree(FIRST, "study", copy_function=shutil.copy)
    Path("study/experiments.tex").write_text("mine")
    assert "would replace" in command("report study --out study", status=1).err
    assert Path("study/experiments.tex").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--control svm", "Did you mean 'svc'"),
        ("--score auc", "no score 'auc'"),
        ("--name scv=SVM", "Did you mean 'svc'"),
        ("--name svc=ovo+mnp", "the same one"),
        ("--name iris=", "is empty"),
    ],
)
def test_a_bad_option_is_refused_and_nothing_is_written(command, options, message):
    shutil.copy(FIRST / "results.csv", ".")
    assert message in command(f"report results.csv --out new {options}", status=1).err
    assert not Path("new").exists()
