"""Means and 95% intervals of the studies in isfc.toml and isfc-tuned.toml.

python pipelines/papers/isfc_tables.py out/papers/isfc*.csv
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

CLASSIC = ["musk1", "musk2", "elephant", "fox", "tiger"]


def half_width(fits, metric):
    """Folds share training bags, so their variance gets Nadeau and Bengio's correction."""
    n_fits, n_folds = len(fits), fits["fold"].nunique()
    variance = fits[metric].var() * (1 / n_fits + 1 / (n_folds - 1))
    return stats.t.ppf(0.975, n_fits - 1) * np.sqrt(variance)


def table(results, metric):
    cells = results.groupby(["dataset", "estimator"], sort=False)
    means = cells[metric].mean().unstack(sort=False)
    widths = cells.apply(half_width, metric).unstack(sort=False)
    shown = means.map("{:.3f}".format) + widths.map(" ± {:.2f}".format)
    shown = shown.where(means.notna(), "")
    for name, part in [("five classic sets", means.reindex(CLASSIC)), ("all sets", means)]:
        mean = part.mean(skipna=False)
        shown.loc[f"**mean, {name}**"] = mean.map("{:.3f}".format).where(mean.notna(), "")
    return shown


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+")
    results = pd.concat(map(pd.read_csv, parser.parse_args().results), ignore_index=True)
    for metric in ("accuracy", "roc_auc"):
        shown = table(results, metric)
        print(f"\n| {metric} | {' | '.join(shown.columns)} |\n|{' --- |' * (shown.shape[1] + 1)}")
        for name, row in shown.iterrows():
            print(f"| {name} | {' | '.join(row)} |")
    print("\nFits in each cell:")
    print(pd.crosstab(results["dataset"], results["estimator"]).to_string())


if __name__ == "__main__":
    main()
