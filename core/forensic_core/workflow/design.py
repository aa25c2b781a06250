"""The design check, and whether a model is out of date."""

from collections.abc import Collection

from forensic_core.case.case import Case
from forensic_core.case.digests import is_model_current
from forensic_core.case.model_card import ModelCard
from forensic_core.evaluation.codes import DesignWarning
from forensic_core.models.recipe import Recipe
from forensic_core.progress import Progress, no_progress
lazy from forensic_core.case.model import Model
lazy from forensic_core.pipeline.design import check_training_set, iter_case_warnings, select_training_set
lazy from forensic_core.pipeline.training_set import TrainingSet


def check_design(
    case: Case, target: str, recipe: Recipe, progress: Progress = no_progress, *, candidates: Collection[str] = ()
) -> list[DesignWarning]:
    """Return the warnings that training would raise. An `EarmarkError` says why it is impossible."""
    training_set = select_training_set(case, target, progress, candidates)
    return [*check_training_set(training_set, recipe), *iter_case_warnings(case, training_set, recipe)]


def list_warnings(case: Case, model: Model) -> list[DesignWarning]:
    """Return the warnings of `model`, and those about the recordings of `case` that it was not trained on."""
    return [*model.card.warnings, *iter_case_warnings(case, TrainingSet.restore(model), model.card.recipe)]


def is_out_of_date(case: Case, card: ModelCard) -> bool:
    """Return whether the references, test recordings or background have changed since the model was trained."""
    return not is_model_current(card, case.recordings)
