"""Cross-validation, searches, and the comparison of classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that a process that only fits another library's model starts quickly.
_HOMES = {
    "Design": "study",
    "Entrant": "entrants",
    "GridSearchCV": "search",
    "Problem": "study",
    "RandomizedSearchCV": "search",
    "SearchProgress": "search",
    "compare": "comparison",
    "cross_validate": "validation",
    "remove_checkpoint": "checkpoint",
    "run_study": "study",
    "tune_threshold": "threshold",
}

if TYPE_CHECKING:
    from dfuzzy.selection.checkpoint import remove_checkpoint as remove_checkpoint
    from dfuzzy.selection.comparison import compare as compare
    from dfuzzy.selection.entrants import Entrant as Entrant
    from dfuzzy.selection.search import GridSearchCV as GridSearchCV
    from dfuzzy.selection.search import RandomizedSearchCV as RandomizedSearchCV
    from dfuzzy.selection.search import SearchProgress as SearchProgress
    from dfuzzy.selection.study import Design as Design
    from dfuzzy.selection.study import Problem as Problem
    from dfuzzy.selection.study import run_study as run_study
    from dfuzzy.selection.threshold import tune_threshold as tune_threshold
    from dfuzzy.selection.validation import cross_validate as cross_validate

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dfuzzy.selection' has no attribute {name!r}")
    return getattr(import_module(f"dfuzzy.selection.{_HOMES[name]}"), name)
