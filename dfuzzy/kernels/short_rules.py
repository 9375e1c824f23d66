"""Grades of conditions that join Gaussian terms, and the firing strengths of short rules."""

import numpy as np

from dfuzzy.kernels.compiling import kernel
from dfuzzy.kernels.elementary import exp

N_TERMS = 5
IS_SET = 0
IS_NOT_SET = -1
UNUSED = -1

_LOWEST_EXPONENT = -40.0  # 1 - exp(-40) is 1


@kernel(finite=True)
def condition_grades(
    inputs: np.ndarray, anchors: np.ndarray, sources: np.ndarray, terms: np.ndarray, width: float
) -> np.ndarray:
    """Grades of shape (n_conditions, n_rows), for inputs of shape (n_inputs, n_rows).

    Condition k reads input sources[k]. With terms[k] IS_SET or IS_NOT_SET, that is a 0/1 flag.
    Otherwise its position u runs linearly from s at anchor s to s + 1 at the next, and the grade
    is 1 - Π (1 - exp(-(u - s)² / 2 width²)) over the bits s of terms[k]. An input with fewer
    than five anchors repeats its last. Conditions sorted by source share their Gaussians.
    """
    n_rows = inputs.shape[1]
    grades = np.empty((len(sources), n_rows))
    position, outside = np.empty(n_rows), np.empty((N_TERMS, n_rows))
    placed, known, factor = -1, 0, -0.5 / (width * width)
    for k in range(len(sources)):
        values, out = inputs[sources[k]], grades[k]
        if terms[k] <= IS_SET:
            for i in range(n_rows):
                out[i] = values[i] if terms[k] == IS_SET else 1 - values[i]
            continue
        if sources[k] != placed:
            placed, known = sources[k], 0
            for i in range(n_rows):
                position[i] = 0.0
            for s in range(N_TERMS - 1):
                start, gap = anchors[placed, s], anchors[placed, s + 1] - anchors[placed, s]
                if gap > 0:
                    for i in range(n_rows):
                        position[i] += min(max((values[i] - start) / gap, 0.0), 1.0)
        for i in range(n_rows):
            out[i] = 1.0
        for s in range(N_TERMS):
            if terms[k] >> s & 1:
                term = outside[s]
                if not known >> s & 1:
                    known |= 1 << s
                    for i in range(n_rows):
                        offset = position[i] - s
                        term[i] = 1 - exp(max(factor * offset * offset, _LOWEST_EXPONENT))
                for i in range(n_rows):
                    out[i] *= term[i]
        for i in range(n_rows):
            out[i] = 1 - out[i]
    return grades


@kernel(finite=True)
def rule_firing(grades: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """Shape (n_rules, n_rows): the product of the rows of `grades` that each rule lists."""
    firing = np.empty((len(rules), grades.shape[1]), grades.dtype)
    for k in range(len(rules)):
        out = firing[k]
        for i in range(len(out)):
            out[i] = 1.0
        for condition in rules[k]:
            if condition != UNUSED:
                factors = grades[condition]
                for i in range(len(out)):
                    out[i] *= factors[i]
        for i in range(len(out)):
            out[i] = out[i] if out[i] > 1e-12 else 0.0  # products stay clear of slow denormals
    return firing
