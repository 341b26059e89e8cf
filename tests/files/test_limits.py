import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from memory_use import traced_memory
from scipy.io import savemat

from multitwin.files import limits, preprocessor, read_dataset

TABLE = "a,b,k\n" + "1,2,x\n3,4,y\n" * 200


def test_file_size_counts_unpacked_bytes(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(TABLE))
    assert len(read(TABLE).y) == 400
    openpyxl.Workbook().save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="MiB, unpacked"):
        read(TABLE + "\n")
    with pytest.raises(ValueError, match="MiB, unpacked"):
        read(gzip.compress(TABLE.encode() * 2), "data.csv.gz")
    with pytest.raises(ValueError, match="MiB, unpacked"):
        read_dataset(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "1\n" * 50 + "1" + "," * 50,
        TABLE.replace(",", " "),
        "a 1:1 2:1\n" * 400,
        "".join(f"@attribute a{n} real\n" for n in range(50)) + "@data\n" + "{}\n" * 50,
        "@attribute a real\n@attribute k string\n@data\n" + "1,x\n" * 600,
    ],
    ids=["csv", "one long row", "spaces", "svmlight", "sparse arff", "keel"],
)
def test_cells(read, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 cells"):
        read(content)


def test_cells_after_one_hot_encoding(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match=r"one-hot encoded.* 1,000 cells"):
        preprocessor().fit_transform(pd.DataFrame({"a": [f"t{n}" for n in range(30)] * 2}))


def test_columns(read):
    with pytest.raises(ValueError, match="100,001 columns; the limit is 100,000"):
        read("1," * 100_000 + "x\n")


def test_categories(read):
    with pytest.raises(ValueError, match=r"'a' has 1,001 different texts.*--ignore"):
        read("a,k\n" + "".join(f"t{n},x\nt{n},y\n" for n in range(1001)))


def test_svmlight_index(read):
    assert read("a 10000000:1\n", "a.svm").X.shape == (1, 10_000_000)
    with pytest.raises(ValueError, match="limit of 10,000,000"):
        read("a 10000001:1\n", "a.svm")


def write_bomb(path, size):
    """A small file that unpacks to about `size` bytes."""
    zeros = np.zeros((size // 16, 2))
    match path.name:
        case "a.bz2" | "a.xz":
            path.write_bytes({".bz2": bz2, ".xz": lzma}[path.suffix].compress(b"1" * size))
        case "a.zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
                archive.writestr("a.csv", b"1" * size)
        case "a.mat":
            savemat(path, {"X": zeros}, do_compression=True)
        case "nested.mat":
            savemat(path, {"X": np.array([zeros, 1], dtype=object)}, do_compression=True)
        case "a.parquet":
            pytest.importorskip("pyarrow")
            pd.DataFrame(zeros, columns=["a", "k"]).to_parquet(path)


@pytest.mark.parametrize("name", ["a.bz2", "a.xz", "a.zip", "a.mat", "nested.mat", "a.parquet"])
def test_a_small_file_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    write_bomb(path := tmp_path / name, 2**25)
    assert path.stat().st_size < limits.MAX_FILE_BYTES

    with traced_memory() as used, pytest.raises(ValueError, match="1 MiB, unpacked"):
        read_dataset(path)
    assert used.peak < 2**24


def test_a_long_text_that_parquet_repeats_is_held_once(tmp_path):
    pa = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    text = pa.DictionaryArray.from_arrays([0, 1] * 50_000, ["a" * 2**20, "b"])
    table = pa.table({"a": text, "k": ["x", "y"] * 50_000})
    parquet.write_table(
        table, tmp_path / "a.parquet", store_schema=False, dictionary_pagesize_limit=2**22
    )
    with traced_memory() as used:
        read_dataset(tmp_path / "a.parquet")
    assert used.peak < 2**26


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquets_delta_encoded_text_counts_as_decoded(read, monkeypatch, encoding):
    pytest.importorskip("pyarrow")
    table = pd.DataFrame({"a": ["a" * 2000] * 1000, "k": ["x", "y"] * 500})
    content = table.to_parquet(use_dictionary=False, column_encoding={"a": encoding})
    assert read(content, "a.parquet").X["a"].tolist() == table["a"].tolist()
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(ValueError, match="1 MiB, unpacked"):
        read(content, "a.parquet")
