"""One reader and one preparation, for every command and for tables in Python."""

from multitwin.files.dataset import Dataset, Layout
from multitwin.files.preprocessing import Preprocessor, preprocessor
from multitwin.files.reader import read_dataset, read_inputs

__all__ = ["Dataset", "Layout", "Preprocessor", "preprocessor", "read_dataset", "read_inputs"]
