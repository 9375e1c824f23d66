"""The `evaluate` step."""

from dfuzzy.blocks import Together, run
from dfuzzy.storage import load
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows.datasets import open_for, rows_for
from dfuzzy.workflows.models import has_classes, has_target
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.scores import Scores, choose_metrics
from dfuzzy.workflows.steps import Evaluate

ON_TRAINING_DATA = (
    "These are the rows that the model was trained on, so the scores flatter it. "
    "`dfuzzy train` gives held-out scores."
)


def evaluate(settings: Evaluate, output: Output) -> None:
    model = load(settings.model)
    positive = None
    if has_classes(model):
        positive = model.choose_positive(settings.positive, settings.scoring)
    metrics = choose_metrics(model, settings, positive)
    dataset = open_for(model, settings, labelled=True)
    plans = Together([model.plan_tally(metrics, positive), model.plan_is_training_data()])
    tally, is_training_data = run(iter(plans), rows_for(model, dataset))
    scores = Scores(metrics, [tally])
    if settings.json:
        output.json({**scores.to_dict(), "training_data": is_training_data})
    if is_training_data and has_target(model):
        (output.note if settings.json else output.say)(ON_TRAINING_DATA)
    if not settings.json:
        output.say(f"Scores on {plural(tally.n_rows, 'bag' if model.takes_bags else 'row')}:")
        scores.show(output)
