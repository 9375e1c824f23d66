"""Evaluates layered rule sets' JSON by the manual's description, with no code from dfuzzy."""

import json

import numpy as np
from scipy.special import softmax

from tests.rules.reference import _grade, _input, _linear


def _union_grade(term, cells):
    position = np.interp(cells.to_numpy(float), term["anchors"], range(len(term["anchors"])))
    offsets = position[:, None] - np.arange(term["first"], term["last"] + 1)
    return 1 - (1 - np.exp(-0.5 * (offsets / term["width"]) ** 2)).prod(axis=1)


def _weighted_effects(model, ids, X):
    """Σ firing × effect and Σ firing, over the rules with these ids."""
    effects, total = np.zeros((len(X), len(model["outputs"]))), np.zeros((len(X), 1))
    for rule in model["rules"]:
        if rule["id"] in ids:
            firing = np.ones(len(X))
            for condition in rule["conditions"]:
                term, cells = condition["term"], X[condition["column"]]
                grade = _union_grade if term["kind"] == "gaussian_union" else _grade
                firing *= np.where(cells.isna(), condition["if_missing"], grade(term, cells))
            effects += np.outer(firing, rule["effect"]["constant"])
            total += firing[:, None]
    return effects, total


def _inputs(model, X):
    return np.array([_input(entry, X[entry["column"]]) for entry in model["inputs"]], float).T


def _derive(model, item, X):
    if item["kind"] == "shifted":
        return _input(item["input"], X[item["input"]["column"]]) + X[item["by"]] @ item["weights"]
    if item["kind"] == "similarity":
        gaps = (_inputs(model, X) - item["row"]) / [entry["spread"] for entry in model["inputs"]]
        return np.exp(-0.5 * (gaps**2).mean(axis=1))
    effects, total = _weighted_effects(model, item["rules"], X)
    if item["kind"] == "layer_output":
        return (effects / total)[:, 0]
    return softmax(item["constant"] + effects * item["scale"], axis=1)[:, item["output"]]


def _with_derived(model, X):
    for item in model["derived"]:
        X = X.assign(**{item["name"]: _derive(model, item, X)})
    return X


def evaluate_hierarchical(rules_json, X):
    model = json.loads(rules_json)
    ids = [rule["id"] for rule in model["rules"]]
    effects, _ = _weighted_effects(model, ids, _with_derived(model, X))
    return softmax(model["linear"]["constant"] + effects, axis=1)


def evaluate_published(rules_json, X):
    model = json.loads(rules_json)
    X = _with_derived(model, X)
    linear = np.zeros(len(X)) + _linear(model["linear"], _inputs(model, X)).ravel()
    candidates = np.array([linear, *(linear + X[item["name"]] for item in model["derived"])])
    distances = np.abs(candidates[:, :, None] - model["label_codes"]).min(axis=0)
    return softmax(-model["sharpness"] * distances, axis=1)
