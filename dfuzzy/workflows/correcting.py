"""The `correct` step."""

from dfuzzy.errors import InputError
from dfuzzy.storage import load, save
from dfuzzy.storage.registry import model_name
from dfuzzy.workflows.datasets import open_for, rows_for
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Correct


def correct(settings: Correct, output: Output) -> None:
    model = load(settings.model)
    if not hasattr(model, "drop_rules_on"):
        raise InputError(f"Only an idtsk model can drop rules, and this is {model_name(model)}.")
    known = [rule.id for rule in model.rules()]
    if unknown := [name for name in settings.drop_rules if name not in known]:
        raise InputError(f"There is no rule {unknown[0]!r}. The ids are: {', '.join(known)}.")
    rows = rows_for(model, open_for(model, settings, labelled=True))
    corrected = model.drop_rules_on(settings.drop_rules, rows)
    save(corrected, settings.out)
    output.say(str(corrected.rules()))
    output.note(f"Wrote {settings.out}.")
