"""Progress: bars in a terminal, and a plain line now and then in a log."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TextIO

from dfuzzy.cli.text import duration, printable

SECONDS_BETWEEN_LINES = 10


@dataclass
class Meter:
    """One activity. Time left is judged from the work seen here, so resumed work does not count."""

    activity: str
    first_done: int
    started: float
    number: int
    done: int = 0
    total: int | None = None
    detail: str = ""

    def text(self, now: float) -> str:
        parts = [f"{self.done:,} of {self.total:,}" if self.total else f"{self.done:,}"]
        if self.number > 1:
            parts[0] += f" in pass {self.number:,}"
        if self.total and self.first_done < self.done < self.total:
            pace = (now - self.started) / (self.done - self.first_done)
            parts.append(f"about {duration(pace * (self.total - self.done))} left")
        return printable(", ".join(parts + [self.detail] * bool(self.detail)), keep="")


class Display:
    """Keeps a meter for the whole step and one for the current pass."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.meters: dict[str, Meter] = {}
        self._runs: Counter[str] = Counter()

    def update(self, level: str, activity: str, done: int, total: int | None, detail: str) -> None:
        meter = self.meters.get(level)
        if meter is None or meter.activity != activity or done < meter.done:
            self._runs[activity] += 1
            meter = self.meters[level] = Meter(activity, done, self.clock(), self._runs[activity])
        meter.done, meter.total, meter.detail = done, total, detail
        if done == total and "step" in self.meters:
            del self.meters[level]
        self.show()

    def show(self) -> None:
        """Draw the meters. The base class is silent."""

    def clear(self) -> None:
        """Make room for other output."""


class LogLines(Display):
    def __init__(
        self, write: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        super().__init__(clock)
        self._write, self._started = write, clock()
        self._last_line = self._started

    def show(self) -> None:
        now = self.clock()
        if now - self._last_line >= SECONDS_BETWEEN_LINES and self.meters:
            meter = self.meters.get("step") or self.meters["pass"]
            self._write(f"[{duration(now - self._started)}] {meter.activity}: {meter.text(now)}")
            self._last_line = now


class Bars(Display):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._live: Any = None

    def show(self) -> None:
        if self._live is None:
            from rich.console import Console
            from rich.live import Live

            self._live = Live(
                get_renderable=self._draw,
                console=Console(file=self._stream),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()

    def _draw(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 1))
        for _, meter in sorted(self.meters.copy().items(), reverse=True):
            # A full bar would look like a hang while work off the rows goes on; this one pulses.
            total = None if meter.done == meter.total else meter.total
            grid.add_row(
                Text(printable(meter.activity, keep="")[:40]),
                ProgressBar(total, meter.done, width=20),
                Text(meter.text(self.clock())),
            )
        return grid

    def clear(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None
