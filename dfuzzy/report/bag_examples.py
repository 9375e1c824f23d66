"""The worked examples of a report on bags: which rows speak for a bag's class."""

from typing import Any

import numpy as np

from dfuzzy.bags.explaining import instance_evidence
from dfuzzy.bags.grouped import Lookup, as_keys, bag_keys
from dfuzzy.blocks import Block, Pass, Plan
from dfuzzy.report.examples import Example, in_turn
from dfuzzy.report.group_plots import draw_bag
from dfuzzy.report.pictures import picture
from dfuzzy.rules.words import class_name, percent, plain
from dfuzzy.tables.labels import as_labels, class_codes
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.table import as_text


def plan_bag_examples(model: Any, n: int) -> Plan[list[Example]]:
    """Two more passes: one predicts all bags, and one scores the instances of the chosen."""
    verdicts = yield from model.plan_predict()
    decided = class_codes(as_labels(verdicts["prediction"]), model.classes_)
    chosen = in_turn(decided)[:n]
    bags = Lookup.of(as_keys(as_labels(verdicts["bag"]))[chosen])
    found = yield from Pass(_score_instances, model.schema_, model.model_, bags)
    places, numbers, evidence = map(np.concatenate, zip(*found, strict=True))
    examples = []
    for place, bag in enumerate(chosen):
        c, name = decided[bag], model.classes_[decided[bag]]
        scores, rows = evidence[places == place, c], numbers[places == place] + 1
        key = f"Of its {len(rows):,} rows, row {rows[scores.argmax()]:,} speaks most for that."
        verdict = f"{class_name(name)} (probability {percent(verdicts.iloc[bag, 2 + c])})"
        drawn = picture("How strongly each row speaks", "", draw_bag, scores, rows, name, "row")
        title = f"Bag {plain(as_text(verdicts['bag'][bag]))}"
        examples.append(Example(title, verdict, key, picture=drawn))
    return examples


def _score_instances(block: Block, schema: Schema, model: Any, bags: Lookup) -> list[Any]:
    places = bags.find(bag_keys(block))
    if not len(rows := np.flatnonzero(places >= 0)):
        return []
    evidence = instance_evidence(model, schema.read(block.X[rows]))
    return [(places[rows], block.row_numbers[rows], evidence)]
