"""Rows in memory or in Dask chunks, and passes over them. No fuzzy mathematics lives here."""

from dfuzzy.blocks.block import Block, Weighting, concatenate, reuse, take
from dfuzzy.blocks.chunked import Chunked, as_chunked, is_lazy
from dfuzzy.blocks.mapping import lazy_collection, map_rows
from dfuzzy.blocks.progress import Progress, report, reporting
from dfuzzy.blocks.records import Highest, Lowest
from dfuzzy.blocks.requests import (
    Call,
    LabelPass,
    Map,
    Pass,
    Peek,
    Plan,
    Stage,
    Together,
    Within,
)
from dfuzzy.blocks.rows import Rows, line_up
from dfuzzy.blocks.runner import run
from dfuzzy.blocks.scheduling import check_fits_memory
from dfuzzy.blocks.threads import map_in_threads

__all__ = [
    "Block",
    "Call",
    "Chunked",
    "Highest",
    "LabelPass",
    "Lowest",
    "Map",
    "Pass",
    "Peek",
    "Plan",
    "Progress",
    "Rows",
    "Stage",
    "Together",
    "Weighting",
    "Within",
    "as_chunked",
    "check_fits_memory",
    "concatenate",
    "is_lazy",
    "lazy_collection",
    "line_up",
    "map_in_threads",
    "map_rows",
    "report",
    "reporting",
    "reuse",
    "run",
    "take",
]
