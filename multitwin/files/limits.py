"""The largest inputs that the reader takes. Each is checked before the memory is spent."""

MAX_FILE_BYTES = 512 * 2**20
MAX_CELLS = 100_000_000
MAX_COLUMNS = 100_000
MAX_SPARSE_INDEX = 10_000_000
MAX_CATEGORIES = 1_000


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"the data exceed the limit of {MAX_FILE_BYTES / 2**20:g} MiB, unpacked")


def check_cells(cells: int, what: str = "the table") -> None:
    if cells > MAX_CELLS:
        raise ValueError(f"{what} exceeds the limit of {MAX_CELLS:,} cells")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"the table has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    check_cells(rows * columns)
