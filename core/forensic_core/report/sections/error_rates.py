"""The error rates on the first page: sentences for one validation, and a table for several."""

from collections.abc import Iterator, Sequence

from forensic_core.case.model_card import MODEL_FORMAT
from forensic_core.evaluation.codes import MIN_SUPPORT_RATIO, Status
from forensic_core.evaluation.validation import RatioMetrics
from forensic_core.report.blocks import Block, Column, Heading, Paragraph, Table
from forensic_core.report.context import ModelContext, ValidationGroup
from forensic_core.report.formatting import EN_DASH, format_percent, format_rate
from forensic_core.text.formatting import join_names, pluralize

_MAX_LISTED_GROUPS = 4  # keeps the summary within about one page
_MAX_LISTED_EXHIBITS = 6


def build_error_rates(context: ModelContext) -> Iterator[Block]:
    """Yield the error rates of the validations that apply to most exhibits."""
    yield Heading("How often the method is wrong on this material")
    groups = sorted(context.groups, key=lambda group: -len(group.exhibits))
    if len(groups) == 1:
        yield Paragraph(" ".join(_describe_errors(context, groups[0])))
    else:
        yield Paragraph(
            "The method was tested for each format and length of exhibit, on audio of known origin that was held out of"
            f" its training{_describe_population_trials(context)}. Brackets give 95% intervals."
            + (" The rarer formats are under Validation." if len(groups) > _MAX_LISTED_GROUPS else "")
        )
        yield _tabulate_errors(context, groups[:_MAX_LISTED_GROUPS])
    yield from _build_cap_notice(context, groups[:_MAX_LISTED_GROUPS])
    if context.has_error_rates and any(warning.inflates_accuracy for warning in context.warnings):
        text = "The true error rates may be higher, for reasons that are given under “Design check”."
        yield Paragraph(text, "Caution.", "notice")


def get_wrong_support_rate(context: ModelContext, metrics: RatioMetrics | None) -> float | None:
    """Return None for a single candidate, whose only kind of wrong support is a false alarm."""
    return metrics.wrong_support_rate if metrics and context.has_rivals else None


def _build_cap_notice(context: ModelContext, groups: Sequence[ValidationGroup]) -> Iterator[Block]:
    """Explain rates of support that are 0 only because the upper bound is below `MIN_SUPPORT_RATIO`."""
    capped = [
        group
        for group in groups
        if group.metrics and group.calibration and 10**group.calibration.upper < MIN_SUPPORT_RATIO
    ]
    if capped and context.model.card.format_version == MODEL_FORMAT:
        numbers = join_names([exhibit.number for group in capped for exhibit in group.exhibits])
        scope = "" if len(capped) == len(context.groups) else f" for {numbers}"
        yield Paragraph(
            f"The validation caps every ratio{scope} below the {MIN_SUPPORT_RATIO} that support requires. That alone"
            " makes the rates of support and of false alarms 0%.",
            "Support was not always possible." if scope else "No candidate could be supported.",
        )


def _get_misleading_rate(context: ModelContext, metrics: RatioMetrics | None) -> float | None:
    """Return the fraction of same-source ratios below 1, if any finding rests on low ratios."""
    is_relevant = any(exhibit.finding.status == Status.UNKNOWN_SOURCE for exhibit in context.exhibits)
    return metrics.misleading_same_source if metrics and is_relevant else None


def _describe_population_trials(context: ModelContext) -> str:
    has_trials = context.model.card.background_source_count and any(group.metrics for group in context.groups)
    return f", including the population's {context.target}s" if has_trials else ""


def _describe_errors(context: ModelContext, group: ValidationGroup) -> Iterator[str]:
    target = context.target
    accuracy = group.evaluation.validation.accuracy
    metrics = group.metrics
    if not (accuracy or metrics):
        yield "The case has too few independent recordings of known origin to measure any error rate."
        return
    population = _describe_population_trials(context)
    yield f"The method was tested on audio of known origin that was held out of its training{population}."
    if metrics:
        outcomes = [f"supported it in {format_percent(metrics.correct_support_rate)} of trials"]
        if (fraction := get_wrong_support_rate(context, metrics)) is not None:
            outcomes.append(f"supported a wrong candidate in {format_percent(fraction)}")
        if (fraction := _get_misleading_rate(context, metrics)) is not None:
            outcomes.append(f"gave the true {target} a ratio below 1 in {format_percent(fraction)}")
        yield f"When the true {target} was among those compared, the method {join_names(outcomes)}."
        if metrics.false_alarm:
            rate = format_rate(metrics.false_alarm, "95% interval")
            yield f"Its false alarm rate, or how often it took an unknown {target} for a candidate, was {rate}."
        else:
            yield f"It was not tested on any {target} outside the candidates."
    if accuracy:
        rate = format_rate(accuracy, "95% interval")
        name = "balanced accuracy" if accuracy.is_balanced else "accuracy"
        counts = f"{pluralize(accuracy.trial_count, 'trial')} in {pluralize(accuracy.group_count, 'group')}"
        yield f"Its {name}, or how often the true candidate ranked first, was {rate}, on {counts}."
    if not metrics:
        yield "The error rates of likelihood ratios could not be measured on this material."


def _tabulate_errors(context: ModelContext, groups: Sequence[ValidationGroup]) -> Table:
    target = context.target
    accuracy = groups[0].evaluation.validation.accuracy
    accuracy_title = "Balanced accuracy" if accuracy and accuracy.is_balanced else "Accuracy"
    columns = [
        Column("Applies to", 2.4),
        Column(f"True {target} supported", 1.5, True),
        Column(f"True {target} given a ratio below 1", 1.9, True),
        Column(f"Wrong candidate: known {target} taken for another", 2.3, True),
        Column(f"False alarms: unknown {target} taken for a candidate", 2.9, True),
        Column(f"{accuracy_title}: true candidate ranked first", 2.7, True),
    ]
    rows = []
    for group in groups:
        numbers = [exhibit.number for exhibit in group.exhibits]
        is_listed = len(numbers) <= _MAX_LISTED_EXHIBITS
        metrics = group.metrics
        row = (
            join_names(numbers, len(numbers)) if is_listed else f"{len(numbers):,} under condition {group.number}",
            format_percent(metrics.correct_support_rate if metrics else None),
            format_percent(_get_misleading_rate(context, metrics)),
            format_percent(get_wrong_support_rate(context, metrics)),
            format_rate(metrics.false_alarm if metrics else None),
            format_rate(group.evaluation.validation.accuracy),
        )
        rows.append(row)
    return Table(columns, rows).drop_empty_columns(EN_DASH)
