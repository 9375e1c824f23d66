from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from dfuzzy import InputError
from dfuzzy.report.ranks import alike_groups, rank_diagram, save_rank_diagram
from dfuzzy.selection.comparison import compare

NAMES = ["best", r"$\broken{$", "<script>", "worst"]
SCORES = pd.DataFrame(np.random.default_rng(0).normal([9, 5, 5, 1], 1, (12, 4)), columns=NAMES)


def test_every_estimator_stands_at_its_rank_and_alike_ones_are_joined():
    result = compare(SCORES)
    assert [set(group) for group in alike_groups(result)] == [set(NAMES[1:3])]
    assert alike_groups(compare(SCORES, control="worst")) == []
    (axes,) = rank_diagram(result).axes
    assert [line.get_xdata()[0] for line in axes.lines[:4]] == result.mean_ranks.tolist()
    assert axes.patches[0].get_width() == pytest.approx(2 * result.critical_difference)


def test_saving(tmp_path):
    save_rank_diagram(compare(SCORES.rename(columns={"best": "\x1b[1m"})), tmp_path / "ranks.svg")
    root = ElementTree.parse(tmp_path / "ranks.svg").getroot()
    assert root.tag.endswith("svg")
    assert not [element for element in root.iter() if element.tag.endswith("script")]
    with pytest.raises(InputError, match="must end in"):
        save_rank_diagram(compare(SCORES), tmp_path / "ranks.doc")
