"""Sum up the results of id-tsk-fc.toml or h-tsk-fs.toml as Markdown tables.

    python pipelines/papers/tables.py id-tsk-fc DATA [--out out/papers]

id-tsk-fc-printed.csv holds the test figures of that paper's Tables 2, 3 and 5.
"""

import argparse
from pathlib import Path

import pandas as pd

import dfuzzy

FORMATS = {"accuracy": ".3f", "f1": ".3f", "n_rules": ".0f", "complexity": ",.0f", "seconds": ".3g"}


def means(files, data_folder):
    """Each data set's and estimator's means, with the model complexity 2dK + K(d + 1)."""
    results = pd.concat(map(pd.read_csv, files))
    if len(failed := results[results.error.notna()]):
        raise SystemExit(f"{len(failed)} fits failed. The first: {failed.error.iloc[0]}")
    n_features = {
        name: dfuzzy.open_dataset(Path(data_folder, f"{name}.parquet"), target="class").shape[1]
        for name in results.dataset.unique()
    }
    results["complexity"] = results.n_rules * (3 * results.dataset.map(n_features) + 1)
    return results.groupby(["dataset", "estimator"], sort=False).mean(numeric_only=True)


def show(title, table):
    print(f"\n{title}\n\n| Set | {' | '.join(table.columns)} |")
    print("| --- |" + " ---: |" * table.shape[1])
    formats = [next(f for key, f in FORMATS.items() if key in column) for column in table.columns]
    for name, row in table.iterrows():
        label = name if isinstance(name, str) else ", ".join(name)
        print(f"| {label} | {' | '.join(map(format, row, formats))} |")


def id_tsk_fc(out, data_folder):
    printed = pd.read_csv(Path(__file__).with_name("id-tsk-fc-printed.csv"))
    ours = means(out.glob("id-tsk-fc-*-classes.csv"), data_folder)
    both = printed.merge(ours.reset_index(), on=["dataset", "estimator"], suffixes=(" printed", ""))
    both = both.rename(columns={"f1": "f1 printed"}).set_index("dataset")
    columns = ["accuracy", "accuracy printed", "f1_macro", "f1_weighted", "f1 printed", "n_rules"]
    columns += ["n_rules printed", "complexity", "complexity printed", "fit_seconds"]
    for estimator, rows in both.groupby("estimator"):
        table = rows[columns]
        show(estimator, pd.concat([table, table.mean().to_frame("mean").T]))


def h_tsk_fs(out, data_folder):
    columns = ["accuracy", "f1_macro", "n_rules", "fit_seconds", "score_seconds"]
    for file in sorted(out.glob("h-tsk-fs-*.csv")):
        show(file.stem, means([file], data_folder)[columns])


PAPERS = {"id-tsk-fc": id_tsk_fc, "h-tsk-fs": h_tsk_fs}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument("data", help="the folder of Parquet files")
    parser.add_argument("--out", type=Path, default="out/papers", help="the pipeline's folder")
    arguments = parser.parse_args()
    PAPERS[arguments.paper](arguments.out, arguments.data)
