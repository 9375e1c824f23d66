"""The one list of estimators: what `--model` accepts, and all that a model file may contain."""

import dfuzzy
from dfuzzy.base import Estimator
from dfuzzy.errors import InputError, suggest

# Files record these names, so they never change. The values are names in `dfuzzy`.
MODELS = {
    "fcm": "FuzzyCMeans",
    "fndt": "FNDTClassifier",
    "hierarchical": "HierarchicalTSKClassifier",
    "idtsk": "IDTSKClassifier",
    "tree": "FuzzyTreeClassifier",
    "tsk": "TSKClassifier",
    "tsk-regressor": "TSKRegressor",
    "isfc": "ISFCClassifier",
    "rsis": "RSISClassifier",
    "simple-mi": "SimpleMIClassifier",
    "bag-of-words": "BagOfWordsClassifier",
}


def estimator_class(name: str) -> type[Estimator]:
    if name not in MODELS:
        raise InputError(
            f"There is no model called {name!r}.{suggest(name, MODELS)} "
            f"The models are {', '.join(MODELS)}."
        )
    return getattr(dfuzzy, MODELS[name])


def model_name(estimator: object) -> str:
    for name, class_name in MODELS.items():
        if type(estimator).__name__ == class_name and type(estimator) is estimator_class(name):
            return name
    raise InputError(
        f"Only dfuzzy's own estimators can be saved, not a {type(estimator).__name__}. "
        "From a pipeline, save the dfuzzy step."
    )
