"""Multi-instance learning: a label belongs to a bag of rows, not to any one of them."""

from dfuzzy.bags.census import BagCensus, take_bag_census
from dfuzzy.bags.estimator import BagClassifier
from dfuzzy.bags.forms import bag_rows
from dfuzzy.bags.isfc import ISFCClassifier, RSISClassifier
from dfuzzy.bags.summaries import BagOfWordsClassifier, SimpleMIClassifier

__all__ = [
    "BagCensus",
    "BagClassifier",
    "BagOfWordsClassifier",
    "ISFCClassifier",
    "RSISClassifier",
    "SimpleMIClassifier",
    "bag_rows",
    "take_bag_census",
]
