"""The commands, as new processes, beside the script that a user of `SVC` would write."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import data
from benchmarks.race import in_turns
from benchmarks.run import Run

_READ = """
import sys, joblib, pandas
table = pandas.read_csv(sys.argv[1])
X, y = table.iloc[:, :-1], table.iloc[:, -1]
"""
_PIPELINE = """
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
model = make_pipeline(MinMaxScaler((-1, 1)), SVC(C=10, cache_size=2000))
"""
_FIT = _READ + _PIPELINE + "joblib.dump(model.fit(X, y), 'svc')"
_PREDICT = _READ + "pandas.Series(joblib.load('svc').predict(X)).to_csv('svc.csv')"
_VALIDATE = """
from sklearn.model_selection import cross_val_score, StratifiedShuffleSplit as Splits
cross_val_score(model, X, y, cv={}, n_jobs=-1)
"""
_PEERS = {
    "fit {data} --output model.npz --folds 0": _FIT,
    "fit {data} --output model.npz": _FIT + _VALIDATE.format(5),
    "predict model.npz {data} --output labels.csv": _PREDICT,
    "ablate {data} --out {study} --strategy ovovr --learner mnp --baseline none": (
        _READ + _PIPELINE + _VALIDATE.format("Splits(5, test_size=0.3, random_state=0)")
    ),
}


def commands(run: Run) -> None:
    """`fit`, `predict` and `ablate`, on a small and a large file."""
    for name in ("iris",) if run.quick else ("iris", "letter"):
        path = data.find(run.folder, name).resolve()
        with TemporaryDirectory() as folder:
            for command, script in _PEERS.items():
                ours = partial(_multitwin, command, path, folder)
                peer = partial(_call, [sys.executable, "-c", script, str(path)], folder)
                in_turns(name, [ours, peer], run.repeats, command.format(data="…", study="…"))


def _multitwin(command: str, path: Path, folder: str) -> None:
    study = mkdtemp(dir=folder)  # A study would resume from a folder that it had filled.
    words = [word.format(data=path, study=study) for word in command.split()]
    _call([str(Path(sys.executable).with_name("multitwin")), *words], folder)


def _call(words: list[str], folder: str) -> None:
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
