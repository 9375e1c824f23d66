"""Plots as images inside a page."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure

from dfuzzy.report.style import WIDTH, axes

# Text stays text, so that the browser's fonts draw every script.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "dfuzzy", "axes.formatter.useoffset": False}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    address: str


def picture(
    title: str, caption: str, draw: Callable[..., Any], *args: Any, height: float = 3.2
) -> Picture:
    """Call `draw(ax, *args)`, whatever style the user's own plots have."""
    defaults = {key: rcParamsDefault[key] for key in rcParamsDefault if key != "backend"}
    with rc_context(defaults | _SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure, svg = Figure(figsize=(WIDTH, height), layout="constrained"), io.BytesIO()
        draw(axes(figure.add_subplot()), *args)
        figure.savefig(svg, format="svg", metadata=_NO_METADATA)
    return Picture(
        title, caption, f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
    )
