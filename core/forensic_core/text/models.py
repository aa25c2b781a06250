"""Recipes, models and their validation in words."""

from typing import TYPE_CHECKING

from forensic_core.evaluation.codes import MAX_FALSE_ALARM_RATE, MIN_SUPPORT_RATIO, Accuracy, Question
from forensic_core.features.registry import EXTRACTORS
from forensic_core.models.recipe import Recipe
from forensic_core.text.formatting import join_names, pluralize

if TYPE_CHECKING:
    from forensic_core.case.model_card import ModelCard
    from forensic_core.workflow.sweep import SweepResult

_FEATURES = {  # (title, description)
    "mean-mfcc": (
        "Mean MFCC",
        "the mean of its mel-frequency cepstral coefficients (MFCC), which outline its spectrum",
    ),
    "gsv": ("Supervector", "a Gaussian supervector: how each kind of sound in it differs from a general model"),
    "ivector": ("i-vector", "an i-vector: a compact summary of how its sounds differ from a general model"),
    "neural": ("Neural embedding", "the embedding of its speech by a pretrained neural speaker model"),
}
_CLASSIFIERS = {"svm": "a linear support vector machine", "plda": "probabilistic linear discriminant analysis (PLDA)"}
_AUTO_FEATURES = {
    "device": "the frequency response and noise of the recording chain, measured separately in speech and in pauses",
    "session": "the acoustics, noise and channel of the recording, measured separately in speech and in pauses",
    "speaker": "a Gaussian supervector of its speech, since no neural speaker model was installed",
}
_SPLITS = {
    "test": "the case's test recordings",
    "time": "the other half of each candidate's references",
    "parent": "references held out by original recording",
}


def get_recipe_title(recipe: Recipe) -> str:
    """Return a title such as "Supervector, RFDA and SVM"."""
    if recipe.is_auto:
        return "Automatic"
    feature = _FEATURES[recipe.feature][0] if recipe.feature in _FEATURES else EXTRACTORS[recipe.feature].title
    return join_names([feature, *["RFDA"] * (recipe.projection == "rfda"), recipe.classifier.upper()])


def describe_method(card: ModelCard) -> str:
    """Return how the model turns a recording into scores."""
    recipe = card.recipe
    if recipe.is_auto and card.format_version == 1:
        return (
            "Each segment is described by spectra and a Gaussian supervector, compensated for the variation within a"
            " source, and scored by its similarity to each candidate's mean."
        )
    if recipe.is_auto and card.extractor != "neural":
        feature = _AUTO_FEATURES.get(card.target, _AUTO_FEATURES["session"])
    else:
        name = card.extractor if recipe.is_auto else recipe.feature
        feature = _FEATURES[name][1] if name in _FEATURES else f"its {name} features"
    sentences = [f"Each segment of a recording is described by {feature}."]
    if recipe.is_auto:
        sentences.append(f"The variation within one {card.target} is compensated.")
    if recipe.is_auto or len(card.candidates) == 1:
        cohort = (
            ", normalised against the background"
            if card.background_count and not (recipe.is_auto and card.extractor == "neural")
            else ""
        )
        sentences.append(f"A recording is scored by its similarity to each candidate's references{cohort}.")
        return " ".join(sentences)
    if recipe.projection == "rfda":
        kernel = "Gaussian" if recipe.kernel == "gaussian" else "linear"
        sentences.append(
            f"Regularised Fisher discriminant analysis (RFDA) with a {kernel} kernel then reduces the scatter within"
            " each candidate relative to that between them."
        )
    return " ".join([*sentences, f"The candidates are scored by {_CLASSIFIERS[recipe.classifier]}."])


def describe_split(split_by: tuple[str, ...]) -> str:
    """Return what an accuracy was measured on."""
    return _SPLITS.get(split_by[0], f"references held out by {join_names(split_by)}")


def describe_accuracy(accuracy: Accuracy | None) -> str:
    """Return a clause such as "balanced accuracy 98.0% (95% interval ...) on ..."."""
    if accuracy is None:
        return "no accuracy was measured, since that needs two candidates and references to hold out"
    return (
        f"{'balanced ' * accuracy.is_balanced}accuracy {accuracy} on {describe_split(accuracy.split_by)}:"
        f" {pluralize(accuracy.trial_count, 'trial')} in {pluralize(accuracy.group_count, 'independent group')}"
    )


def describe_population(card: ModelCard) -> str:
    """Return which recordings stand for the sources that are not candidates."""
    if card.format_version == 1:
        return "Release 0.1.0 did not record a summary of the model's background."
    if not card.background_count:
        others = " Only the other candidates stand for other sources." if len(card.candidates) > 1 else ""
        return f"There are no background recordings.{others}"
    names = [name.removeprefix("population ") for name in card.resource_hashes if name.startswith("population ")]
    origin = f", from the laboratory population {join_names(names)}" if names else ""
    sources = f", none labelled with its {card.target}"
    if card.background_source_count:
        sources = f" of {pluralize(card.background_source_count, f'labelled {card.target}')}"
    return f"The population is {pluralize(card.background_count, 'background recording')}{sources}{origin}."


def describe_decision_rule(target: str, question: str, *, has_rivals: bool = True) -> str:
    """Return the conditions under which a candidate is supported. `has_rivals` is False for a single candidate."""
    condition = f"is supported only if its likelihood ratio is at least {MIN_SUPPORT_RATIO}"
    rule = f"The candidate {condition}."
    subject = "the candidate if it"
    if has_rivals:
        rule = f"The first-ranked candidate {condition} and its score is clearly above that of any other candidate."
        subject = "every candidate if each"
    if question == Question.CLOSED:
        return rule
    return (
        f"{rule} Its score must also exceed a threshold that at most {MAX_FALSE_ALARM_RATE:.0%} of the validation's"
        f" recordings from other {target}s exceeded. The evidence points away from {subject} has a ratio of at most"
        f" 1/{MIN_SUPPORT_RATIO}."
    )


def describe_sweep_caution(result: SweepResult) -> str:
    """Return what a sweep's figures were measured on, and why its best figure is optimistic."""
    accuracy = result.results[result.best_cell]
    return (
        f"Balanced accuracy on {pluralize(accuracy.trial_count, 'segment')} of {describe_split(accuracy.split_by)}. The"
        f" best cell, {result.best_cell.recipe} at {accuracy.fraction:.1%}, is optimistic, since the same segments"
        " chose it. A model that is trained now is validated on recordings that the sweep did not score."
    )
