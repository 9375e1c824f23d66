"""Small tables, and what a Dataset holds in plain Python."""

import numpy as np
import pandas as pd

from dfuzzy.tables.batch import FIELDS


def contents(dataset):
    """Each column as a list, with None for a gap."""
    return as_lists(dataset.loaded().head(len(dataset)))


def as_lists(frame):
    return {
        name: [None if pd.isna(cell) else cell for cell in column.tolist()]
        for name, column in frame.items()
    }


def field(dataset, role):
    return np.asarray(dataset.loaded().content.fields[FIELDS[role]]).tolist()


def shop(n_rows=40):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "price": (rng.random(n_rows) * 3000).round(2),
            "count": rng.integers(-5, 50, n_rows),
            "city": rng.choice(["Köln", "New York", "Rome, Lazio"], n_rows),
            "code": rng.choice(["007", "7", "12"], n_rows),
            "class": rng.choice(["NA", "None", "yes"], n_rows),
        }
    )
    frame.loc[[3, 8], "price"] = np.nan
    frame.loc[5, "city"] = None
    return frame


def measurements(n_rows=30):
    values = np.random.default_rng(1).normal(size=(n_rows, 3)).round(4)
    return pd.DataFrame(values, columns=["Na", "Mg", "Al"]).assign(
        **{"class": np.arange(n_rows) % 3}
    )


def votes(n_rows=30):
    rng = np.random.default_rng(2)
    columns = {name: rng.choice(["y", "n"], n_rows) for name in ("water", "budget", "crime")}
    return pd.DataFrame(columns | {"class": rng.choice(["left", "right"], n_rows)})
