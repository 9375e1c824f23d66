"""Making, loading and showing models."""

from collections.abc import Callable
from typing import Any

from dfuzzy.base import Classifier, Regressor
from dfuzzy.base.parameters import check_parameter_names
from dfuzzy.base.supervised import has_rules
from dfuzzy.errors import InputError
from dfuzzy.storage.registry import estimator_class, model_name
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows.steps import DEFAULT_BAG_MODEL, DEFAULT_MODEL, Fitting


def has_classes(model: Any) -> bool:
    return isinstance(model, Classifier)


def has_target(model: Any) -> bool:
    return isinstance(model, Classifier | Regressor)


def new_model(settings: Fitting, for_bags: bool) -> Any:
    """The unfitted estimator, with its parameters and metrics checked."""
    name = settings.model or (DEFAULT_BAG_MODEL if for_bags else DEFAULT_MODEL)
    model = estimator_class(name)(random_state=settings.seed)  # type: ignore[call-arg]
    if for_bags and not model.takes_bags:
        raise InputError(
            f"The data are bags of rows, and {name} learns from single rows. "
            f"Use --model {DEFAULT_BAG_MODEL}."
        )
    check_parameter_names(name, model, settings.param)
    if "positive" in model.get_params():
        model.set_params(positive=settings.positive)
    model.set_params(**settings.param).check_parameters()
    if settings.scoring:
        model.check_metrics(settings.scoring)
    if settings.positive is not None and not has_classes(model):
        raise InputError(f"positive names a class, and {name} has no classes.")
    return model


def check_without_data(settings: Fitting, check: Callable[[Any], object] = lambda _: None) -> None:
    """Refuse settings that suit no model they could mean: unopened data may turn out to be bags."""
    try:
        check(new_model(settings, for_bags=settings.bags is not None))
    except InputError as error:
        if settings.model or settings.bags is not None:
            raise
        try:
            check(new_model(settings, for_bags=True))
        except InputError:
            raise error from None


def describe(model: Any) -> dict[str, Any]:
    """What a fitted model is, for JSON."""
    return {
        "name": model_name(model),
        "parameters": model.get_params(),
        "n_rules": len(model.rules()) if has_rules(model) else None,
        "n_rows": model.training_.n_rows,
        "threshold": model.threshold_[1] if getattr(model, "threshold_", None) else None,
    }


def describe_in_words(model: Any) -> str:
    facts = describe(model)
    size = "" if facts["n_rules"] is None else f" with {plural(facts['n_rules'], 'rule')}"
    if hasattr(model, "cluster_centers_"):
        size = f" with {plural(len(model.cluster_centers_), 'cluster')}"
    seen = plural(model.n_bags_, "bag") if model.takes_bags else plural(facts["n_rows"], "row")
    return f"{facts['name']}{size} on all {seen}"
