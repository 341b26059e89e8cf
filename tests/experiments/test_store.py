import importlib
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.svm import SVC

from multitwin.experiments import ablate
from multitwin.experiments.ablation import fingerprint
from multitwin.experiments.ablation.store import FORMAT

X, y = load_iris(return_X_y=True)


def run(store, **changes):
    options = {"datasets": {"iris": (X, y)}, "baselines": {"svc": SVC()}, "strategies": ()}
    options |= {"repeats": 2, "n_jobs": 1, "progress": False}
    return ablate(store=store, **options | changes)


def test_a_second_run_reads_the_same_table_and_adds_only_what_is_new(tmp_path):
    first, second = run(tmp_path), run(tmp_path)
    assert second.pop("resumed").all()
    assert not first.pop("resumed").any()
    pd.testing.assert_frame_equal(first, second)
    wider = run(tmp_path, repeats=3, baselines={"soft": SVC(C=0.1), "renamed": SVC()})
    assert list(wider["resumed"]) == [False, True, False, True, False, False]


@pytest.mark.parametrize(
    "change",
    [
        {"datasets": {"iris": (X + np.eye(150, 4), y)}},
        {"datasets": {"iris": (X, y.astype(str))}},
        {"baselines": {"svc": SVC(C=2)}},
        {"random_state": 1},
        {"test_size": 0.4},
        {"label_noise": 0.1},
        {"preprocess": None},
        {"scoring": {"accuracy": make_scorer(fbeta_score, beta=2, average="macro")}},
    ],
)
def test_a_changed_data_set_or_setting_is_computed_again(tmp_path, change):
    run(tmp_path, scoring="accuracy")
    assert not run(tmp_path, **{"scoring": "accuracy", **change})["resumed"].any()


def test_cells_of_other_multitwin_source_are_computed_again(tmp_path, monkeypatch):
    """An upgrade can change what a score means, even for a baseline and at the same version."""
    run(tmp_path)
    get_digest = fingerprint.package_digest
    monkeypatch.setattr(
        fingerprint,
        "package_digest",
        lambda name: name if name == "multitwin" else get_digest(name),
    )
    assert not run(tmp_path)["resumed"].any()


def test_a_damaged_cell_or_one_of_another_format_is_computed_again(tmp_path):
    run(tmp_path, repeats=3)
    cut, newer, _ = tmp_path.iterdir()
    cut.write_text(cut.read_text()[:40])
    newer.write_text(json.dumps(json.loads(newer.read_text()) | {"format": FORMAT + 1}))
    assert run(tmp_path, repeats=3)["resumed"].sum() == 1


def test_a_cell_with_any_digit_changed_is_computed_again(tmp_path):
    first = run(tmp_path, repeats=1).drop(columns=["fit_time", "final_fit_time", "predict_time"])
    [cell] = tmp_path.iterdir()
    for before in '"accuracy": ', '"predictions": [', '"checksum": "', '"format": ':
        text = cell.read_text()
        at = text.index(before) + len(before)
        cell.write_text(text[:at] + ("7" if text[at] != "7" else "8") + text[at + 1 :])
        pd.testing.assert_frame_equal(run(tmp_path, repeats=1)[first.columns], first)


def test_a_cell_cannot_pass_for_another(tmp_path):
    run(tmp_path)
    one, other = tmp_path.iterdir()
    other.write_bytes(one.read_bytes())
    assert run(tmp_path)["resumed"].sum() == 1


def test_a_failed_cell_is_tried_again(tmp_path):
    for _ in range(2):
        with pytest.warns(UserWarning, match="failed"):
            assert not run(tmp_path, baselines={"bad": SVC(C=-1)})["resumed"].any()


def test_code_without_a_file_counts_with_the_globals_that_it_reads(tmp_path):
    def score_with(source):
        notebook = {"__name__": "__main__"}
        exec(source + "\ndef score(model, X, y): return helper()", notebook)
        return list(run(tmp_path, scoring=notebook["score"]).loc[0, ["score", "resumed"]])

    assert score_with("K = 1\ndef helper(): return K") == [1, False]
    assert score_with("K = 1\ndef helper(): return K") == [1, True]
    assert score_with("K = 2\ndef helper(): return K") == [2, False]
    assert score_with("K = 2\ndef helper(): return -K") == [-2, False]


PLUGIN = """
import attrs
from multitwin.registry import find

@attrs.frozen
class Mine(find("learner", "lstsvm").load()):
    def terms(self, *roles):
        from edited_plugin import helper
        return super().terms(*roles)
"""


def test_an_edit_to_any_file_of_a_plugin_is_noticed(tmp_path, monkeypatch):
    package = tmp_path / "edited_plugin"
    package.mkdir()
    (package / "__init__.py").write_text(PLUGIN)
    (package / "helper.py").write_text("WEIGHT = 1")
    monkeypatch.syspath_prepend(tmp_path)
    options = {"strategies": "ova", "learners": importlib.import_module("edited_plugin").Mine()}
    run(tmp_path / "cells", **options)
    assert run(tmp_path / "cells", **options)["resumed"].all()
    (package / "helper.py").write_text("WEIGHT = 2")
    assert list(run(tmp_path / "cells", **options)["resumed"]) == [False, True] * 2


SCRIPT = """
import os, sys
import attrs
import multitwin.registry

@attrs.frozen
class Fatal(multitwin.registry.find("learner", "lstsvm").load()):
    def terms(self, roles):
        if sys.argv[2] in {"die", "perish", "expire"} and len(os.listdir(sys.argv[1])) == 2:
            os._exit(9)
        return super().terms(roles)

multitwin.register("fatal", Fatal)
results = multitwin.ablate("iris", strategies="ova", learners="fatal", store=sys.argv[1], n_jobs=1)
print(results["resumed"].tolist())
"""


def test_a_killed_run_resumes_in_another_process(tmp_path):
    def launch(fate, hash_seed):
        command = [sys.executable, "-c", SCRIPT, tmp_path, fate]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    assert launch("die", "1").returncode == 9
    assert launch("live", "2").stdout.strip() == "[True, True, False, False, False]"
