"""Evaluates a rule set's JSON by the manual's description, with no code from dfuzzy."""

import json

import numpy as np
import pandas as pd
from scipy.special import softmax


def _ramp(x, start, end, smooth):
    t = (x >= start) * 1.0 if start == end else np.clip((x - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t) if smooth else t


def _grade(term, cells):
    if term["kind"] == "missing":
        return np.full(len(cells), float(term["negated"]))
    if term["kind"] == "one_of":
        return (cells.map(str).isin(term["categories"]) != term["negated"]).to_numpy(float)
    if term["kind"] == "graded":
        grades = dict(zip(term["categories"], term["grades"], strict=True))
        return np.array([grades.get(str(cell), term["other"]) for cell in cells])
    x = cells.to_numpy(float)
    if term["kind"] == "gaussian":
        x = np.clip(x, *term["clip"]) if term["clip"] else x
        return np.exp(-0.5 * ((x - term["center"]) / term["sigma"]) ** 2)
    rise = _ramp(x, *term["rise"], term["smooth"]) if term["rise"] else 1
    return rise * (1 - _ramp(x, *term["fall"], term["smooth"]) if term["fall"] else 1)


def _input(entry, cells):
    if entry["kind"] == "number":
        return cells.astype(float).fillna(entry["fill"]).clip(entry["low"], entry["high"])
    return cells.isna() if entry["kind"] == "missing" else cells.map(str) == entry["category"]


def _linear(part, inputs):
    return np.array(part["constant"]) + (inputs @ part["weights"] if part["weights"] else 0)


def evaluate(rules_json, X: pd.DataFrame):
    """Probabilities, or a regressor's one column of values."""
    model = json.loads(rules_json)
    inputs = np.array([_input(entry, X[entry["column"]]) for entry in model["inputs"]], float).T
    firing = np.ones((len(X), len(model["rules"])))
    for k, rule in enumerate(model["rules"]):
        for condition in rule["conditions"]:
            cells = X[condition["column"]]
            grades = _grade(condition["term"], cells)
            firing[:, k] *= np.where(cells.isna(), condition["if_missing"], grades)
    if model["combine"] == "average":
        firing /= firing.sum(axis=1, keepdims=True)
    scores = np.zeros((len(X), len(model["outputs"])))
    scores += _linear(model["linear"], inputs) if model["linear"] else 0
    for k, rule in enumerate(model["rules"]):
        scores += firing[:, [k]] * _linear(rule["effect"], inputs)
    return softmax(scores, axis=1) if model["link"] == "softmax" else scores
