"""The method, its parameters and the literature that it rests on."""

from collections.abc import Iterator
from importlib.metadata import version

from forensic_core.case.model_card import MODEL_FORMAT
from forensic_core.evaluation.codes import Question
from forensic_core.models.recipe import PARAMETERS
from forensic_core.report.blocks import Block, Column, Heading, Paragraph, Table
from forensic_core.report.citations import list_citations
from forensic_core.report.context import ModelContext
from forensic_core.text.models import describe_decision_rule, describe_method, get_recipe_title


def build_method(context: ModelContext) -> Iterator[Block]:
    """Yield the method in plain words: scoring, calibration and the decision rule."""
    card = context.model.card
    question = context.case.details.question
    yield Heading("Method")
    yield Paragraph(
        f"The {card.target} leaves traces in the sound of a recording. Earmark divides each recording into segments,"
        " measures those traces, and scores a questioned recording against each candidate's references. Where the"
        " questioned recording differs from them in format, the references are first converted to its format; each"
        " format used is called a condition. Nothing else about a questioned recording enters the training."
    )
    yield Paragraph(describe_method(card), "Scoring.")
    if card.format_version != MODEL_FORMAT:
        text = (
            "This model was trained by release 0.1.0, which calibrated its scores on held-out references and could"
            " support a candidate from a ratio of 2. Findings that it saved are printed unchanged, and other recordings"
            " get no ratio."
        )
        yield Paragraph(text, "Calibration.")
        return
    if not any(group.calibration for group in context.groups):
        text = (
            "The case has too few recordings of known origin to calibrate scores, so none becomes a likelihood ratio."
        )
        yield Paragraph(text, "Calibration.")
        return
    if not context.has_rivals:
        weights = f"The different-source trials come from other {card.target}s in the population."
    elif question == Question.OPEN:
        weights = (
            f"The different-source proposition gives half its weight to the other candidates and half to unknown"
            f" {card.target}s, whose scores are learnt by holding whole {card.target}s out."
        )
    else:
        weights = "The different-source proposition gives equal weight to each of the other candidates."
    yield Paragraph(
        "Scores become likelihood ratios through same-source and different-source trials on audio that was held out of"
        f" the training. {weights} Each ratio is capped at what the number of independent trials supports (Vergeer et"
        " al., 2016).",
        "Calibration.",
    )
    yield Paragraph(describe_decision_rule(card.target, question, has_rivals=context.has_rivals), "Decision rule.")


def build_parameters(context: ModelContext) -> Iterator[Block]:
    """Yield the recipe's parameters and the library versions."""
    card = context.model.card
    yield Heading("Parameters and versions")
    rows = [("Recipe", card.recipe.name, get_recipe_title(card.recipe))]
    for name in card.recipe.get_used_parameters():
        value = getattr(card.recipe, name)
        rows.append(
            (PARAMETERS[name].title, value if isinstance(value, str) else f"{value:.10g}", PARAMETERS[name].help)
        )
    yield Table([Column("Parameter", 2), Column("Value", 1.5), Column("Meaning", 6)], rows)
    report_versions = {name: version(name) for name in ("earmark", "matplotlib", "typst")}
    for lead, versions in (("Trained with", card.versions), ("Reported with", report_versions)):
        yield Paragraph(f"{', '.join(f'{name} {number}' for name, number in sorted(versions.items()))}.", lead, "small")


def build_literature(context: ModelContext) -> Iterator[Block]:
    """Yield the full citation of each source that the model's method draws on."""
    yield Heading("Literature")
    yield Paragraph("The method draws on these sources. Their error rates are for other data, and do not apply here.")
    yield from (Paragraph(citation, style="bullet") for citation in list_citations(context.model.card))
