"""Fuzzy models that a person can read, trained on data of any size."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `dfuzzy --help` does not wait for scikit-learn and numba.
_HOMES = {
    "BagOfWordsClassifier": "bags",
    "DataWarning": "errors",
    "Dataset": "tables.dataset",
    "FNDTClassifier": "trees",
    "FuzzyCMeans": "clustering",
    "FuzzyTreeClassifier": "trees",
    "GridSearchCV": "selection",
    "HierarchicalTSKClassifier": "tsk",
    "IDTSKClassifier": "tsk",
    "ISFCClassifier": "bags",
    "InputError": "errors",
    "RSISClassifier": "bags",
    "RandomizedSearchCV": "selection",
    "SimpleMIClassifier": "bags",
    "TSKClassifier": "tsk",
    "TSKRegressor": "tsk",
    "compare": "selection",
    "cross_validate": "selection",
    "ingest": "tables.opening",
    "load": "storage",
    "open_dataset": "tables.opening",
    "save": "storage",
    "segment": "clustering.rasters",
    "tune_threshold": "selection",
    "write_report": "report",
}

if TYPE_CHECKING:
    from dfuzzy.bags import BagOfWordsClassifier as BagOfWordsClassifier
    from dfuzzy.bags import ISFCClassifier as ISFCClassifier
    from dfuzzy.bags import RSISClassifier as RSISClassifier
    from dfuzzy.bags import SimpleMIClassifier as SimpleMIClassifier
    from dfuzzy.clustering import FuzzyCMeans as FuzzyCMeans
    from dfuzzy.clustering.rasters import segment as segment
    from dfuzzy.errors import DataWarning as DataWarning
    from dfuzzy.errors import InputError as InputError
    from dfuzzy.report import write_report as write_report
    from dfuzzy.selection import GridSearchCV as GridSearchCV
    from dfuzzy.selection import RandomizedSearchCV as RandomizedSearchCV
    from dfuzzy.selection import compare as compare
    from dfuzzy.selection import cross_validate as cross_validate
    from dfuzzy.selection import tune_threshold as tune_threshold
    from dfuzzy.storage import load as load
    from dfuzzy.storage import save as save
    from dfuzzy.tables.dataset import Dataset as Dataset
    from dfuzzy.tables.opening import ingest as ingest
    from dfuzzy.tables.opening import open_dataset as open_dataset
    from dfuzzy.trees import FNDTClassifier as FNDTClassifier
    from dfuzzy.trees import FuzzyTreeClassifier as FuzzyTreeClassifier
    from dfuzzy.tsk import HierarchicalTSKClassifier as HierarchicalTSKClassifier
    from dfuzzy.tsk import IDTSKClassifier as IDTSKClassifier
    from dfuzzy.tsk import TSKClassifier as TSKClassifier
    from dfuzzy.tsk import TSKRegressor as TSKRegressor

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dfuzzy' has no attribute {name!r}")
    return getattr(import_module(f"dfuzzy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
