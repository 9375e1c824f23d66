"""Plots as images inside a page."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib import style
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
    with style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure, svg = Figure(figsize=(WIDTH, height), layout="constrained"), io.BytesIO()
        draw(axes(figure.add_subplot()), *args)
        figure.savefig(svg, format="svg", metadata=_NO_METADATA)
    encoded = b64encode(svg.getvalue()).decode()
    return Picture(title, caption, f"data:image/svg+xml;base64,{encoded}")
