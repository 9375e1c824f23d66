"""Explanations, SQL and the report: their cost and their agreement with the models.

python pipelines/benchmarks/explain.py speed [--rows 1000000]
python pipelines/benchmarks/explain.py sql DATA_FOLDER [--train-rows N] [--postgres DSN]
python pipelines/benchmarks/explain.py report [--rows 10000000]
"""

import argparse
import sqlite3
import tempfile
import time
import warnings
from contextlib import closing
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from harness import (
    REFERENCE_SETS,
    best_time,
    measure_on_cluster,
    read_set,
    show,
    small_cluster,
    synthetic_rows,
    synthetic_store,
)

import dfuzzy

MODELS = {
    "idtsk": dfuzzy.IDTSKClassifier,
    "tsk": dfuzzy.TSKClassifier,
    "tree": dfuzzy.FuzzyTreeClassifier,
    "hierarchical": dfuzzy.HierarchicalTSKClassifier,
    "fndt": dfuzzy.FNDTClassifier,
}
N_FEATURES = 16


def speed(options):
    X, results = synthetic_rows(options.rows or 1_000_000, N_FEATURES, seed=1)[0], []
    for name in options.models or MODELS:
        model = MODELS[name](random_state=0).fit(*synthetic_rows(10_000, N_FEATURES))
        jobs = {
            "predict": model.predict,
            "reasons": lambda X, model=model: model.explain(X).reasons(3),
            "contributions": lambda X, model=model: model.explain(X).contributions,
        }
        line = {"model": name, "rules": len(model.rules())}
        for job, function in jobs.items():
            function(X[:100])
            line[f"{job}_s"] = best_time(partial(function, X), 3, time.process_time)
        ratios = {f"{job}_ratio": line[f"{job}_s"] / line["predict_s"] for job in list(jobs)[1:]}
        results.append(line | ratios)
    show(f"CPU seconds for {len(X):,} rows", results)


def _in_duckdb(query, table):
    with duckdb.connect() as connection:
        connection.from_df(table).create("data")
        return connection.execute(query).fetchall()


def _in_sqlite(query, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("data", connection, index=False)
        return connection.execute(query).fetchall()


def _in_postgres(address, query, table):
    import psycopg

    kinds = ["float8" if dtype.kind in "fiu" else "text" for dtype in table.dtypes]
    columns = ", ".join(f'"{name}" {kind}' for name, kind in zip(table, kinds, strict=True))
    with closing(psycopg.connect(address)) as connection:
        connection.execute(f"CREATE TEMPORARY TABLE data ({columns})")
        with connection.cursor().copy("COPY data FROM STDIN") as copy:
            for row in table.astype(object).where(table.notna(), None).to_numpy().tolist():
                copy.write_row(row)
        return connection.execute(query).fetchall()


def sql(options):
    databases = {"duckdb": _in_duckdb, "sqlite": _in_sqlite}
    if options.postgres:
        databases["postgres"] = partial(_in_postgres, options.postgres)
    results = []
    for data_set in options.sets or REFERENCE_SETS:
        X, y = read_set(options.data, data_set)
        order = np.random.default_rng(0).permutation(len(X))
        train, X_all = order[: options.train_rows], X.iloc[order[::-1][: options.rows]]
        table = X_all.assign(position_in_table=np.arange(len(X_all)))
        for name in options.models or ("idtsk", "tsk", "tree"):
            model = MODELS[name](random_state=0).fit(X.iloc[train], y.iloc[train])
            query = model.rules().to_sql(keep=["position_in_table"])
            for database, run in databases.items():
                start = time.perf_counter()
                found = pd.DataFrame(run(query, table)).sort_values(0)
                line = {"set": data_set, "model": name, "database": database, "rows": len(found)}
                line["other_class"] = (found[1].to_numpy() != model.predict(X_all)).sum()
                gaps = np.abs(found.iloc[:, 2:].to_numpy(float) - model.predict_proba(X_all))
                results.append(line | {"gap": gaps.max(), "s": time.perf_counter() - start})
                print(*results[-1].values(), flush=True)
    totals = {"set": "nunique", "rows": "sum", "other_class": "sum", "gap": "max", "s": "sum"}
    summary = pd.DataFrame(results).groupby(["model", "database"], as_index=False).agg(totals)
    show("Rows that get another class, and the largest gap in a probability", summary)


def report(options):
    store = synthetic_store(options.rows or 10_000_000, N_FEATURES)
    model = dfuzzy.IDTSKClassifier(random_state=0).fit(*synthetic_rows(20_000, N_FEATURES))
    with tempfile.TemporaryDirectory() as folder, small_cluster() as client:
        page = Path(folder, "report.html")
        write = partial(dfuzzy.write_report, model, page, examples=5)
        found = measure_on_cluster(client, write, store)
        show("A report from a Zarr store", [found | {"page_MB": page.stat().st_size / 1e6}])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("section", choices=["speed", "sql", "report"])
    parser.add_argument("data", nargs="?", help="the folder of the reference sets, for sql")
    parser.add_argument("--rows", type=int, help="rows to explain, predict in SQL or report on")
    parser.add_argument("--train-rows", type=int, help="for sql, fit on at most this many")
    parser.add_argument("--models", nargs="+", choices=MODELS)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--postgres", metavar="DSN", help="also run the SQL on this server")
    options = parser.parse_args()
    if options.section == "sql" and not options.data:
        parser.error("sql needs the data folder")
    warnings.simplefilter("ignore", dfuzzy.DataWarning)
    {"speed": speed, "sql": sql, "report": report}[options.section](options)
