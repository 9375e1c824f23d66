"""The sizes past which a file is refused."""

from typing import IO

from dfuzzy.errors import InputError

MAX_COLUMNS = 100_000
MAX_LINE_CHARACTERS = 2**24
MAX_DENSE_CELLS = 2**28
MAX_WHOLE_FILE_BYTES = 2**29  # of a format that cannot be streamed, once unpacked


def check_columns(n_columns: int, label: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{label} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select or reduce the features first."
        )


def check_dense_size(n_rows: int, n_columns: int, label: str) -> None:
    check_columns(n_columns, label)
    if n_rows * n_columns > MAX_DENSE_CELLS:
        raise InputError(
            f"{label} has {n_rows:,} rows of {n_columns:,} columns, which as a dense table is over "
            f"this format's limit of {MAX_DENSE_CELLS:,} cells. Reduce the features first, or "
            "save the table as Parquet."
        )


def check_whole_file(n_bytes: int, label: str) -> None:
    if n_bytes > MAX_WHOLE_FILE_BYTES:
        raise InputError(
            f"{label} holds more than {MAX_WHOLE_FILE_BYTES >> 20} MiB, the limit for a format "
            "that is read whole. Save the table as CSV or Parquet, which are streamed."
        )


def read_line(text: IO[str], label: str) -> str:
    line = text.readline(MAX_LINE_CHARACTERS + 1)
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputError(
            f"{label} has a line of more than {MAX_LINE_CHARACTERS:,} characters, which is the "
            "limit. Check that it is a table with one row on each line."
        )
    return line
