"""The first page, which must be readable without the rest: the question, the findings and the error rates."""

from collections import Counter
from collections.abc import Iterator

from forensic_core.case.finding import CandidateResult, Finding
from forensic_core.case.model_card import ModelCard
from forensic_core.evaluation.codes import Status
from forensic_core.report.blocks import Block, Column, Heading, Paragraph, Row, Table
from forensic_core.report.context import ModelContext, ReportContext, ScoredExhibit
from forensic_core.report.formatting import format_candidate_ratio
from forensic_core.report.sections.analyses import build_analysis_summaries
from forensic_core.report.sections.error_rates import build_error_rates
from forensic_core.text.findings import STATUS_TITLES, get_headline
from forensic_core.text.formatting import join_names, pluralize
from forensic_core.text.models import describe_population
from forensic_core.text.ratios import describe_propositions

# Limits that keep the summary within about one page.
_MAX_LISTED_EXHIBITS = 12
_MAX_LISTED_CANDIDATES = 6
_MAX_NAMES_LENGTH = 200

_DECISIVE_STATUSES = (Status.SUPPORTED, Status.UNKNOWN_SOURCE)  # the summary gives their ratios
_RATIO_EXPLANATION = (
    "A likelihood ratio says how many times more probable the result is under the same-source proposition than under"
    " the different-source one. It is not the probability that either is true."
)
_STATUS_EXPLANATIONS = frozendict(
    {
        Status.INCONCLUSIVE: "“Inconclusive” means that the result neither supports nor excludes any candidate.",
        Status.UNKNOWN_SOURCE: "“Unknown source” means a ratio well below 1, which favours a source that is not a"
        " candidate. It is not proof of exclusion.",
        Status.NOT_EVALUATED: "“Not evaluated” means that no ratio could be given. It excludes no candidate.",
    }
)


def build_summary(context: ReportContext) -> Iterator[Block]:
    """Yield the first page's sections."""
    if not isinstance(context, ModelContext):
        yield from _build_summary_without_model(context)
        return
    yield from _build_question(context)
    yield Heading("Summary of findings")
    yield from _build_findings(context)
    yield from build_analysis_summaries(context)
    yield from build_error_rates(context)


def _build_summary_without_model(context: ReportContext) -> Iterator[Block]:
    yield Heading("Summary")
    yield Paragraph(
        f"This report describes {pluralize(len(context.exhibits), 'questioned recording')}. It is investigative: it"
        " gives no likelihood ratio, and neither supports nor excludes any candidate source."
    )
    yield from build_analysis_summaries(context)
    if numbers := [exhibit.number for exhibit in context.exhibits if exhibit.other_results]:
        text = (
            f"The case also holds findings of trained models for {join_names(numbers, 8)}, listed under Observations."
        )
        yield Paragraph(text, "Other results.", "notice")


def _build_question(context: ModelContext) -> Iterator[Block]:
    card = context.model.card
    names = join_names(card.candidates, _MAX_LISTED_CANDIDATES)
    if not context.has_rivals:
        question = f"Does each questioned recording come from the candidate {card.target}, {names}? Two propositions"
    else:
        listed_names = f" ({names})" if len(names) < _MAX_NAMES_LENGTH else ""
        question = (
            f"Which {card.target} does each questioned recording come from? Each was compared with the references of"
            f" {len(card.candidates):,} candidates{listed_names}. For each candidate, two propositions"
        )
    same_source, different_source = describe_propositions(
        card.target, context.case.details.question, has_rivals=context.has_rivals
    )
    yield Heading("The question")
    yield Paragraph(f"{question} were considered:")
    yield Paragraph(same_source, "Same source:", "bullet")
    yield Paragraph(different_source, "Different source:", "bullet")
    yield Paragraph(describe_population(card))


def _build_findings(context: ModelContext) -> Iterator[Block]:
    exhibits = context.exhibits
    if not exhibits:
        yield Paragraph("The case has no questioned recording, so there are no findings.")
        return
    yield _tabulate_exhibits(context) if len(exhibits) <= _MAX_LISTED_EXHIBITS else _tabulate_counts(context)
    statuses = {exhibit.finding.status for exhibit in exhibits}
    explanations = [] if statuses.isdisjoint(_DECISIVE_STATUSES) else [_RATIO_EXPLANATION]
    if any(e.finding.ranking[0].bounded for e in exhibits if e.finding.status in _DECISIVE_STATUSES):
        explanations.append("A capped ratio is limited to what the validation supports.")
    explanations += [text for status, text in _STATUS_EXPLANATIONS.items() if status in statuses]
    if any(
        len(e.finding.ranking) > 1 and e.finding.status in (Status.INCONCLUSIVE, Status.NOT_EVALUATED) for e in exhibits
    ):
        explanations.append("Some candidate always ranks first, so a rank alone is no evidence.")
    yield Paragraph(" ".join(explanations), style="small")
    if releases := {exhibit.finding.release for exhibit in exhibits} - {""}:
        numbers = join_names([exhibit.number for exhibit in exhibits if exhibit.finding.release], 8)
        text = f"The findings for {numbers} are printed as release {min(releases)} saved them, under its method."
        yield Paragraph(text, "Earlier release.", "notice")
    if conflicts := [exhibit.number for exhibit in exhibits if _has_conflict(exhibit, context.model.card)]:
        text = f"Their results differ for {join_names(conflicts, 8)}. Every result is listed under Observations."
        yield Paragraph(text, "Other models were also applied.", "notice")


def _has_conflict(exhibit: ScoredExhibit, card: ModelCard) -> bool:
    """Return whether another model for the same target gave an incompatible outcome."""
    finding = exhibit.finding
    return any(
        (finding.status, finding.supported) != (other.status, other.supported)
        and not _supports_unknown_source(finding, other, other_card)
        and not _supports_unknown_source(other, finding, card)
        for other_card, other in exhibit.other_results
        if other_card.target == card.target
    )


def _supports_unknown_source(finding: Finding, other: Finding, other_card: ModelCard) -> bool:
    """Return whether `other` found an unknown source, and `finding` supports one that is unknown to `other_card`."""
    return other.status == Status.UNKNOWN_SOURCE and finding.supported not in (None, *other_card.candidates)


def _tabulate_exhibits(context: ModelContext) -> Table:
    rows = []
    for exhibit in context.exhibits:
        finding = exhibit.finding
        strength = ""
        if finding.supported:
            best = finding.ranking[0]
            words = context.case.details.scale.describe_strength(best.log10_lr or 0)
            strength = f"{format_candidate_ratio(best)}: {words}"
        elif finding.status == Status.UNKNOWN_SOURCE:
            has_lower_ratios = finding.ranking[-1].log10_lr != finding.ranking[0].log10_lr
            strength = format_candidate_ratio(finding.ranking[0]) + (" or lower" if has_lower_ratios else "")
        rows.append((exhibit.number, exhibit.name, get_headline(finding), strength))
    columns = [Column("No.", 0.6), Column("Exhibit", 3.1), Column("Finding", 4.9), Column("Likelihood ratio", 3.1)]
    return Table(columns, rows).drop_empty_columns()


def _tabulate_counts(context: ModelContext) -> Table:
    results: dict[str, list[CandidateResult]] = {}
    for finding in (exhibit.finding for exhibit in context.exhibits):
        if finding.supported:
            results.setdefault(finding.supported, []).append(finding.ranking[0])
    groups = sorted(results.items(), key=lambda group: (-len(group[1]), group[0]))
    if len(groups) > _MAX_LISTED_CANDIDATES:
        rest = groups[_MAX_LISTED_CANDIDATES - 1 :]
        groups[-len(rest) :] = [(f"one of {len(rest)} other candidates", [*values for _, values in rest])]
    rows: list[Row] = [
        (f"Supports {name}", f"{len(values):,}", _describe_range(context, values)) for name, values in groups
    ]
    counts = Counter(exhibit.finding.status for exhibit in context.exhibits)
    rows += [(STATUS_TITLES[key], f"{counts[key]:,}", "") for key in Status if key != Status.SUPPORTED and counts[key]]
    rows.append(("Total", f"{counts.total():,}", ""))
    columns = [Column("Finding", 4.6), Column("Recordings", 1.2, True), Column("Likelihood ratio", 4.4)]
    return Table(columns, rows).drop_empty_columns()


def _describe_range(context: ModelContext, results: list[CandidateResult]) -> str:
    ordered = sorted(results, key=lambda result: result.log10_lr or 0)
    limits = ordered[0], ordered[-1]
    ratios = dict.fromkeys(map(format_candidate_ratio, limits))
    scale = context.case.details.scale
    words = dict.fromkeys(scale.describe_strength(item.log10_lr or 0).removesuffix(" support") for item in limits)
    return f"{' to '.join(ratios)}: {' to '.join(words)} support"
