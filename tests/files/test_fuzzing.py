"""Any mutation of a valid text file gives a consistent dataset or a ValueError."""

import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
from scipy import sparse

from multitwin.files import read_dataset, read_inputs

# A warning from NumPy or pandas would reach the user as noise, so it counts as a failure.
pytestmark = pytest.mark.filterwarnings("error")

FAULTS = Path(__file__).parent.parent / "data/faults"
GENERATED = {
    "dates.csv": 'Survey\n,on,wait,mass,k\n0,13/1/2020 10:00,1:30:00,"1,5",x\n1,2/1/20,,2,y\n',
    "leading-labels.csv": "".join(f"{row % 2 * 2 - 1};{row * 7};{row % 3}\n" for row in range(24)),
    "prefixes.tab": "cD#k\tC#a\tmS#note\tT#on\tw#n\nx\t1\tp\t2020-01-02\t1\ny\t2\tq\t?\t2\n",
    "keel.dat": "@relation r\n@attribute a real [0, 9]\n@attribute k {x, y}\n"
    "@inputs a\n@outputs k\n@data\n1.5, x\n<null>, y\n",
    "dates.arff": "@relation r\n@attribute on date \"yyyyMMdd'T'HH:mm z\"\n@attribute b date\n"
    "@attribute k {x,y}\n@data\n'20200102T10:30 CET',2020-01-02T10:30:00,x\n?,?,y\n",
    "no-suffix": "# comment\n1 qid:1 0:1.5 3:2\n-1 qid:1 1:1e3\n1\n",
}
SAMPLES = GENERATED | {
    path.name: path.read_text(encoding="utf-8")
    for path in sorted(FAULTS.iterdir())
    if path.suffix in (".csv", ".tab", ".dat", ".arff", ".svm")
}
FORMATS = {
    "text": [name for name in SAMPLES if name.endswith((".csv", ".tab", ".dat"))],
    "arff": ["keel.dat", *(name for name in SAMPLES if name.endswith(".arff"))],
    "svmlight": ["no-suffix", *(name for name in SAMPLES if name.endswith(".svm"))],
}
TOKENS = [
    *",;|\t \n\r\"'\\{}%#@?:.-+_/0\0\x0b\x1c\x85\xa0\u2028\ufeff²٣İß",
    *("", "NA", "nan", "inf", "1e308", "-1e308", "1e999", "9" * 20, "9" * 400, "1,234", "1.234"),
    *("0000-00-00", "9999-12-31 23:59-23:00", "1/2/03", "now", "999999:00:00", "yyyy", "XXX", "S"),
    *(
        "class",
        "weight",
        "id",
        "c",
        "d",
        "cD#",
        "w#",
        "date",
        "string",
        "@data",
        "@outputs",
        "qid:",
    ),
]
OPTIONS = [
    *[{}] * 12,
    *({"header": value} for value in (True, False)),
    *({"target": value} for value in ("1", "a", "k")),
    *({"delimiter": value} for value in (",", "space", "tab")),
    *({name: ["a"]} for name in ("text", "ignore", "keep")),
    *({"decimal": ","}, {"date_order": "ymd"}, {"index_base": 0}, {"index_base": 1}),
]
ITERATIONS = 300


def mutate_text(text, rng):
    parts = re.split(rng.choice(["(\n)", r"([\s,;:])", r"(\W)", ""]), text) or [""]
    # Most of a format's syntax is near the start.
    index = min(rng.randrange(len(parts)), rng.randrange(len(parts)))
    match rng.randrange(7):
        case 0:
            parts[index] = rng.choice(TOKENS)
        case 1:
            parts.insert(index, rng.choice(TOKENS))
        case 2:
            del parts[index : index + rng.choice([1, 2, 5, len(parts)])]
        case 3:
            parts.insert(index, rng.choice(parts))
        case 4:
            old, new = parts[index], rng.choice(TOKENS)
            parts = [new if part == old else part for part in parts]
        case 5:
            parts[index] *= rng.choice([2, 30])
        case 6:
            parts.insert(index, rng.choice(rng.choice(list(SAMPLES.values())).splitlines(True)))
    return "".join(parts)


def write_mutant(name, rng, directory):
    text = SAMPLES[name]
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        text = mutate_text(text, rng)
    path = directory / name
    path.write_bytes(text.encode())
    return path


def read_layout(name, directory):
    path = directory / name
    path.write_bytes(SAMPLES[name].encode())
    target = {"label-first.csv": "Class", "leading-labels.csv": "1"}.get(name)
    return read_dataset(path, target=target).layout


def check_read(path, layout, options):
    """Return whether the file was read: for training if `layout` is None, else for prediction."""
    try:
        dataset = read_inputs(path, layout, **options) if layout else read_dataset(path, **options)
    except ValueError as error:
        refusal = str(error)
    else:
        X, layout = dataset.X, dataset.layout
        first, stop = layout.index_range or (0, len(layout.features))
        assert X.shape == (len(dataset.y), stop - first)
        assert min(X.shape) > 0
        assert not np.isinf(
            X.data if sparse.issparse(X) else X.select_dtypes("number").values
        ).any()
        return True
    assert refusal.startswith(f"{path}: ")
    return False


@pytest.mark.parametrize("file_format", FORMATS)
def test_mutated_file_is_read_or_raises_value_error(tmp_path, file_format):
    rng = Random(0)
    layouts = {name: read_layout(name, tmp_path) for name in FORMATS[file_format]}
    outcomes = set()
    for _ in range(ITERATIONS):
        name = rng.choice(FORMATS[file_format])
        path = write_mutant(name, rng, tmp_path)
        for layout in None, layouts[name]:
            outcomes.add((layout is None, check_read(path, layout, rng.choice(OPTIONS))))
    # Both readers must have both accepted and refused inputs.
    assert len(outcomes) == 4
