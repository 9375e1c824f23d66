import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd

from dfuzzy.cli.console import Console
from dfuzzy.cli.parser import COMMANDS
from dfuzzy.cli.progress import Bars, LogLines
from dfuzzy.cli.text import table_text


def test_help_loads_no_heavy_library():
    line = [sys.executable, "-X", "importtime", "-m", "dfuzzy", "train", "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    loaded = {entry.rpartition("|")[2].strip() for entry in result.stderr.splitlines()}
    assert "--target" in result.stdout and "argparse" in loaded
    assert not loaded & {"numpy", "pandas", "dask", "rich", "fsspec"}


def test_every_command_has_help(cli):
    for name in COMMANDS:
        assert name in cli("--help").out
        assert cli(f"{name} --help").out.startswith(f"usage: dfuzzy {name}")


def test_users_text_stays_text(cli):
    x = np.arange(60.0)
    labels = np.where(x < 30, "[/bold] [red]", "\x1b[2J:smile:")
    pd.DataFrame({"[blink]\x1b]0;x\x07": x % 31, "y": labels}).to_parquet("t.parquet")
    trained = cli("train t.parquet --target y --model tsk --param n_rules=2 --cv 2 --out m.dfz")
    shown = "".join(trained[1:] + cli("rules m.dfz")[1:] + cli("train t.parquet --target z")[1:])
    assert "[/bold] [red]" in shown and r"\x1b[2J:smile:" in shown and "[blink]" in shown
    assert "\x1b" not in shown and "\x07" not in shown


def test_bars_show_markup_as_it_is(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    screen = io.StringIO()
    bars = Bars(screen)
    bars.update("step", "[/bold]", 1, 4, "[red]\x1b[2J")
    bars.clear()
    assert "[/bold]" in screen.getvalue() and r"1 of 4, [red]\x1b[2J" in screen.getvalue()


def test_a_log_gets_few_lines_and_time_left_ignores_resumed_work():
    lines, now = [], [0]
    log = LogLines(lines.append, lambda: now[0])
    for now[0] in range(25):
        log.update("step", "search", 50 + now[0], 100, "best 0.9")
        log.update("pass", "sum gram", 1, 2, "")
    assert lines == [
        "[10 s] search: 60 of 100, about 40 s left, best 0.9",
        "[20 s] search: 70 of 100, about 30 s left, best 0.9",
    ]


def test_tables_line_up_with_wide_letters_and_gaps():
    rows = [["name", "n", "score"], ["中文", 1200, None], ["a\nb", 3, 0.5]]
    assert table_text(rows).splitlines() == [
        "name      n   score",
        "中文  1,200       -",
        r"a\nb      3  0.5000",
    ]


def test_json_has_null_for_what_is_undefined(capsys):
    Console().json({"scores": np.array([np.nan, -np.inf, 1])})
    assert json.loads(capsys.readouterr().out) == {"scores": [None, None, 1]}


def test_a_repeated_pass_is_numbered():
    lines, clock = [], iter(range(0, 1000, 10))
    log = LogLines(lines.append, lambda: next(clock))
    for done in (4, 1):
        log.update("pass", "sum gradients", done, 4, "")
    assert [line.partition(": ")[2] for line in lines] == ["4 of 4", "1 of 4 in pass 2"]
