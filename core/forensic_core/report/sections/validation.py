"""The validation of each condition in use."""

from collections.abc import Iterator
from functools import partial

from forensic_core.evaluation.validation import RatioMetrics, Validation
from forensic_core.report.blocks import Block, Chart, Column, Heading, Paragraph, Table
from forensic_core.report.context import ModelContext, ValidationGroup
from forensic_core.report.formatting import EN_DASH, format_duration, format_percent, format_rate
from forensic_core.report.plots.validation import plot_confusion, plot_ratio_curves, plot_segments
from forensic_core.report.sections.error_rates import get_wrong_support_rate
from forensic_core.text.audio import describe_condition
from forensic_core.text.formatting import join_names, pluralize
from forensic_core.text.models import describe_split
from forensic_core.text.ratios import format_ratio


def build_validation(context: ModelContext) -> Iterator[Block]:
    """Yield the measures and plots of each group, and the candidate plots of the group with most exhibits."""
    groups = [group for group in context.groups if _get_columns(context, group)]
    if not groups:
        return
    yield Heading("Validation")
    introduction = (
        "Every figure comes from audio that was held out of the training that scored it. Related recordings are"
        " held out as a group, and the 95% intervals, in brackets, count groups and not trials."
    )
    if any(group.metrics for group in groups):
        introduction += (
            " Cllr is the cost of the ratios (Brümmer and du Preez, 2006): 0 is perfect, and 1 is no better than always"
            " giving a ratio of 1. Cllr-min is what ideal calibration would reach."
        )
        introduction += (
            f" The rates of support are for trials whose true {context.target} was among those compared, and the false"
            " alarm rate is for trials in which it was not."
        )
        if context.model.card.background_source_count:
            introduction += f" Labelled {context.target}s of the population also supply trials, in place of candidates."
    yield Paragraph(introduction)
    for group in groups:
        yield from _build_group(context, group)
    if context.includes("plots"):
        yield from _build_candidate_plots(context, max(groups, key=lambda group: len(group.exhibits)))


def _build_group(context: ModelContext, group: ValidationGroup) -> Iterator[Block]:
    duration = f"; trials of about {format_duration(group.evaluation.duration)}" if group.evaluation.duration else ""
    yield Heading(f"Condition {group.number}: {describe_condition(group.variant.condition)}{duration}", 2)
    if group.exhibits:
        text = f"It applies to {join_names([exhibit.number for exhibit in group.exhibits], 8)}."
        if calibration := group.calibration:
            text += f" Ratios are capped at {format_ratio(calibration.lower)} and {format_ratio(calibration.upper)}."
        yield Paragraph(text)
    columns = _get_columns(context, group)
    names = dict.fromkeys([*measures for measures in columns.values()])
    yield Table(
        [Column("Measure", 1.15), *(Column(title, 1) for title in columns)],
        [(name, *(measures.get(name, EN_DASH) for measures in columns.values())) for name in names],
    )
    if group.metrics and context.includes("plots"):
        yield Chart(
            f"Condition {group.number}. Left, the Tippett plot: the fraction of trials whose ratio exceeds each value;"
            " the further apart the curves, the better. Right, the DET curve before capping; lower left is better.",
            partial(plot_ratio_curves, group.metrics),
        )


def _get_columns(context: ModelContext, group: ValidationGroup) -> dict[str, dict[str, str]]:
    """Return the measures by column title, without empty columns."""
    evaluation = group.evaluation
    columns = {"Cross-validation": _format_measures(context, evaluation.validation, group.metrics)}
    if evaluation.test_validation:
        columns["Test recordings"] = _format_measures(context, evaluation.test_validation, group.test_metrics)
    return {title: measures for title, measures in columns.items() if measures}


def _format_measures(context: ModelContext, validation: Validation, metrics: RatioMetrics | None) -> dict[str, str]:
    target = context.target
    measures = {}
    if accuracy := validation.accuracy:
        counts = f"{pluralize(accuracy.trial_count, 'trial')} in {pluralize(accuracy.group_count, 'group')}"
        measures["Ranking tested on"] = f"{counts}: {describe_split(accuracy.split_by)}"
        measures["Balanced accuracy" if accuracy.is_balanced else "Accuracy"] = format_rate(accuracy)
    if not metrics:
        return measures
    rate = metrics.false_alarm
    false_alarm = format_rate(rate) if rate else "not tested"
    if rate and rate.group_count:
        false_alarm += f", on {pluralize(rate.trial_count, 'trial')} from {pluralize(rate.group_count, target)}"
    measures[f"True {target} supported"] = format_percent(metrics.correct_support_rate)
    if (fraction := get_wrong_support_rate(context, metrics)) is not None:
        measures["Wrong candidate supported"] = format_percent(fraction)
    return measures | {
        f"False alarm rate on unknown {target}s": false_alarm,
        "Same-source ratios below 1": format_percent(metrics.misleading_same_source),
        "Different-source ratios above 1": format_percent(metrics.misleading_different_source),
        "Cllr": f"{metrics.cllr:.3f}",
        "Cllr-min": f"{metrics.cllr_min:.3f}",
        "Equal error rate": format_percent(metrics.equal_error_rate),
    }


def _build_candidate_plots(context: ModelContext, group: ValidationGroup) -> Iterator[Block]:
    card = context.model.card
    validation = group.evaluation.validation
    if not validation.accuracy:
        return
    variant = group.variant
    yield Heading(f"The candidates under condition {group.number}", 2)
    yield Chart(
        f"Confusion matrix: cross-validation trials by their true {card.target} and the candidate that ranked first."
        " Darker cells hold more of their row. Every cell off the diagonal is an error.",
        partial(plot_confusion, validation.confusion, card.candidates, card.target),
    )
    if variant.points.is_held_out.any():
        labels = {recording.id: recording.get_label(card.target) for recording in context.model.recordings}
        positions = {item.number: item.finding.projected for item in group.exhibits if item.finding.projected}
        yield Chart(
            f"Held-out segments{' and the exhibits' if positions else ''}, on the first two axes of one fold's"
            f" projection. Scores use more axes, so distance here is only a guide.",
            partial(plot_segments, variant.points, labels, card.candidates, positions),
        )
