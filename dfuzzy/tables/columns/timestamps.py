"""Dates and times that are written as text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dfuzzy.errors import InputError

ISO = "ISO8601"

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?(?i:[ap]m))?"
_ZONE = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
LOOKS_LIKE_TIME = (
    r"^((1[6-9]|2\d)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](1[6-9]|2\d)\d\d"
    rf"|[0-3]?\d/[0-3]?\d/\d\d|[0-3]\d\.[01]\d\.\d\d|\d\d?[- ]{_MONTH}[- ](\d\d)?\d\d"
    rf"|{_MONTH} \d\d?, \d{{4}})((T|,? +){_CLOCK}({_ZONE})?)?$"
)

_DATES = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y"),
    *("%d.%m.%y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y"),
    *("%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCKS = (" %H:%M:%S", " %H:%M", "", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p")
_ROWS_TO_TRY = 2000


def find_date_format(texts: pa.Array, name: str, label: str) -> str:
    """The format that reads most of a column's distinct texts. Two that disagree are refused."""
    texts = texts[:: -(-len(texts) // _ROWS_TO_TRY)]
    if not np.isnat(parse_times(texts, ISO)).any():
        return ISO
    readings = {form: parse_times(texts, form) for form in (ISO, *_DATES)}
    failures = {form: np.isnat(times).sum() for form, times in readings.items()}
    best, *rivals = [form for form in readings if failures[form] == min(failures.values())]
    for rival in rivals:
        differs = (readings[rival] != readings[best]) & ~np.isnat(readings[best])
        if differs.any():
            raise InputError(
                f"{label}, column {name!r}: {texts[differs.argmax()].as_py()!r} can be read with "
                f"the day or the month first. Give --date-format {best} or --date-format {rival}."
            )
    return best


def parse_times(texts: pa.Array, date_format: str, in_utc: bool = False) -> np.ndarray:
    """Return datetime64[us], with NaT for what cannot be read. A date may have a time after it.

    Times are as the local clock showed them, or with their offset taken off if `in_utc`.
    """
    local = pc.replace_substring_regex(texts, rf"(:\d\d(\.\d+)?){_ZONE}$", r"\1")
    if in_utc and not local.equals(texts):
        return parse_times(local, date_format) - _offsets(texts)
    if date_format == ISO:
        try:
            return local.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            date_format = "%Y-%m-%d"
    local = pc.replace_substring_regex(local, r"(\d)(T|,? +)(\d\d?:)", r"\1 \3")
    cells = local.to_numpy(zero_copy_only=False)
    times = np.full(len(cells), np.datetime64("NaT", "us"), "datetime64[us]")
    date_format = date_format.replace("T%H", " %H").removesuffix("%z").strip()
    has_clock = "%H" in date_format or "%I" in date_format
    for clock in [""] if has_clock else _CLOCKS:
        left = np.flatnonzero(np.isnat(times) & pd.notna(cells))
        if len(left):
            times[left] = _strptime(cells[left], date_format + clock)
    return times


def _strptime(cells: np.ndarray, form: str) -> np.ndarray:
    try:
        return pd.to_datetime(cells, format=form, errors="coerce").to_numpy("datetime64[us]")
    except ValueError as error:
        raise InputError(f"--date-format is not usable ({error}). Try %d/%m/%Y.") from None


def _offsets(texts: pa.Array) -> np.ndarray:
    parts = pc.extract_regex(texts, r":\d\d(?:\.\d+)? ?(?P<s>[+-])(?P<h>\d\d):?(?P<m>\d\d)?$")
    sign, hours, minutes = (part.fill_null("") for part in parts.flatten())
    hours, minutes = (pc.utf8_lpad(t, 1, "0").cast(pa.int64()).to_numpy() for t in (hours, minutes))
    signs = np.where(pc.equal(sign, "-").to_numpy(zero_copy_only=False), -1, 1)
    return (signs * (60 * hours + minutes)).astype("timedelta64[m]")
