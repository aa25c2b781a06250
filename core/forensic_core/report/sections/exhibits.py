"""The observations on each exhibit, as one block each or, for many exhibits, as tables."""

from collections.abc import Iterator, Sequence
from functools import partial

from forensic_core.case.finding import Finding
from forensic_core.case.model_card import ModelCard
from forensic_core.evaluation.codes import Status
from forensic_core.report.blocks import Block, Chart, Column, Heading, Paragraph, Row, Table
from forensic_core.report.context import Exhibit, ModelContext, ReportContext
from forensic_core.report.formatting import format_candidate_ratio
from forensic_core.report.plots.exhibit import (
    get_spectrogram,
    plot_exhibit,
    plot_scores,
    plot_spectrogram,
    plot_timeline,
)
from forensic_core.report.sections.analyses import list_observations
from forensic_core.report.sections.files import list_file_details, tabulate_files
from forensic_core.text.findings import describe_finding, describe_notes, describe_reason, get_headline
from forensic_core.text.formatting import pluralize
from forensic_core.text.models import get_recipe_title

_MAX_RANK_COUNT = 5
_MAX_TIMELINE_COUNT = 12  # for exhibits without a block
_MIN_TIMELINE_RANGE = 1  # in log10 of the ratio


def build_observations(context: ReportContext) -> Iterator[Block]:
    """Yield the section. An exhibit with an opinion always has a block."""
    if not context.exhibits:
        return
    exhibits = [item for item in context.exhibits if item.details.opinion.strip() or not context.has_many_exhibits]
    yield Heading("Observations")
    yield Paragraph(" ".join(_iter_introduction(context, has_blocks=bool(exhibits))), style="small")
    for exhibit in exhibits[: context.options.max_block_count]:
        yield from _build_exhibit(context, exhibit)
    if remaining_count := len(exhibits) - len(exhibits[: context.options.max_block_count]):
        yield Paragraph(f"The export has {pluralize(remaining_count, 'more exhibit')}.", "Preview.", "notice")
    if context.has_many_exhibits:
        yield from _build_tables(context)


def has_varying_support(finding: Finding) -> bool:
    """Return whether a segment supports a rival, or the segments' ratios differ by a factor of 10 or more."""
    log10_lrs = [segment.leader_log10_lr for segment in finding.timeline if segment.leader_log10_lr is not None]
    if len(log10_lrs) < 2:
        return False
    leader = finding.ranking[0].label
    has_rival = any(s.best != leader and (s.best_log10_lr or 0) >= _MIN_TIMELINE_RANGE for s in finding.timeline)
    return has_rival or max(log10_lrs) - min(log10_lrs) >= _MIN_TIMELINE_RANGE


def _iter_introduction(context: ReportContext, has_blocks: bool) -> Iterator[str]:
    yield "Each file was checked against its SHA-256 hash when this report was made."
    if any(item.finding and item.finding.status != Status.NOT_EVALUATED for item in context.exhibits):
        yield (
            "A ratio above 1 favours the same-source proposition, and one below 1, such as 1/25, the different-source"
            " one. A candidate is supported only if it meets the whole decision rule, given under Method."
        )
        if has_blocks:
            yield "A score is a measure of similarity, and not a probability."
            yield "Each score plot shows the exhibit among the scores of validation trials whose answer is known."
    if context.includes("exhibits"):
        yield "Bandwidth is the highest frequency present, and SNR is the ratio of speech to noise."


def _build_exhibit(context: ReportContext, exhibit: Exhibit) -> Iterator[Block]:
    finding = exhibit.finding
    yield Heading(f"{exhibit.number}, {exhibit.name}", 2)
    if finding and isinstance(context, ModelContext):
        yield Paragraph(describe_finding(finding, context.target, context.case.details.scale))
    yield from (Paragraph(note, style="bullet") for note in _list_notes(context, exhibit))
    if chart := _build_chart(context, exhibit):
        yield chart
    yield from _build_timeline(context, exhibit)
    if finding and finding.ranking:
        yield from _build_ranking(finding)
    title = "Other model" if context.model else "Model"
    rows: list[Row] = [
        (title, "“{}” ({}, for the {}). {}.".format(*_format_result(*pair))) for pair in exhibit.other_results
    ]
    if context.includes("exhibits"):
        rows += list_file_details(exhibit)
    if rows:
        yield Table.from_pairs(rows, 7)


def _list_notes(context: ReportContext, exhibit: Exhibit) -> list[str]:
    notes = describe_notes(exhibit.finding, context.model.card.target) if exhibit.finding and context.model else []
    return [*notes, *list_observations(context, exhibit)]


def _build_chart(context: ReportContext, exhibit: Exhibit) -> Chart | None:
    """Return the score plot beside the spectrogram. A score that was not evaluated is not plotted."""
    finding = exhibit.finding
    group = context.groups_by_exhibit.get(exhibit.number) if isinstance(context, ModelContext) else None
    panels = {}
    if finding and group and (curves := group.evaluation.validation.score_curves):
        caption = f"its score for {finding.ranking[0].label} among the same-source and different-source scores"
        panels[caption] = partial(plot_scores, curves, finding)
    if context.includes("spectrograms"):
        recording = exhibit.recording
        change_times = finding.change_times if finding else ()
        caption = "its spectrogram"
        caption += ", hatched where excluded" if recording.exclusions else ""
        caption += ", with a dashed line at each change of source" if change_times else ""
        load = partial(get_spectrogram, context.case, recording, context.progress)
        panels[caption] = partial(plot_spectrogram, load, recording.exclusions, change_times)
    if not panels:
        return None
    return Chart(f"{exhibit.number}: {', and '.join(panels)}.", partial(plot_exhibit, list(panels.values())))


def _build_timeline(context: ReportContext, exhibit: Exhibit) -> Iterator[Block]:
    finding = exhibit.finding
    if finding and context.model and context.includes("timelines") and has_varying_support(finding):
        caption = (
            f"{exhibit.number}: the likelihood ratio for {finding.ranking[0].label} in each segment alone. A gap is an"
            " interval that was excluded, silent or not evaluated."
        )
        yield Chart(caption, partial(plot_timeline, finding, context.model.card.candidates))


def _build_ranking(finding: Finding) -> Iterator[Block]:
    """The verbal scale is not applied here: only the finding's sentence says whether there is support."""
    ranking = finding.ranking[:_MAX_RANK_COUNT]
    columns = [Column("Rank", 0.7), Column("Candidate", 5), Column("Score", 1.5, True)]
    rows: list[Row] = [(str(rank), item.label, f"{item.score:.2f}") for rank, item in enumerate(ranking, 1)]
    if any(item.log10_lr is not None for item in ranking):
        columns.append(Column("Likelihood ratio", 2.2, True))
        rows = [(*row, format_candidate_ratio(item)) for row, item in zip(rows, ranking, strict=True)]
    if lower_count := len(finding.ranking) - len(ranking):
        rows.append(("", f"and {pluralize(lower_count, 'lower rank')}", *[""] * (len(columns) - 2)))
    # A rank of 1 would read as support for a single candidate.
    yield Table(columns, rows) if len(ranking) > 1 else Table(columns[1:], [row[1:] for row in rows])


def _format_result(card: ModelCard, finding: Finding) -> Row:
    ratio = f"; likelihood ratio {format_candidate_ratio(finding.ranking[0])}" if finding.supported else ""
    return card.name, get_recipe_title(card.recipe), card.target, get_headline(finding) + ratio


def _build_tables(context: ReportContext) -> Iterator[Block]:
    yield from _build_findings_table(context)
    if results := [(e.number, *_format_result(*pair)) for e in context.exhibits for pair in e.other_results]:
        yield Heading("Results of other models" if context.model else "Results of models", 2)
        widths = {"No.": 0.8, "Model": 2.2, "Recipe": 2.4, "Target": 1, "Its finding": 5}
        yield Table([Column(*pair) for pair in widths.items()], results)
    varying = [e for e in context.exhibits if e.finding and has_varying_support(e.finding) and not e.details.opinion]
    if varying and context.includes("timelines"):
        yield Heading("Support over time", 2)
        shown = f" The first {_MAX_TIMELINE_COUNT} are drawn." if len(varying) > _MAX_TIMELINE_COUNT else ""
        yield Paragraph(f"The ratio varies within {pluralize(len(varying), 'exhibit')}.{shown}")
        for exhibit in varying[:_MAX_TIMELINE_COUNT]:
            yield from _build_timeline(context, exhibit)
    if context.includes("exhibits"):
        yield Heading("File details", 2)
        yield from tabulate_files(context.exhibits)


def _build_findings_table(context: ReportContext) -> Iterator[Block]:
    """Reasons and notes recur, so each is printed once and cited by number."""
    note_numbers: dict[str, int] = {}

    def cite_notes(notes: Sequence[str]) -> str:
        return ", ".join(str(note_numbers.setdefault(note, len(note_numbers) + 1)) for note in notes)

    columns = [Column("No.", 0.9), Column("Exhibit", 3.4)]
    rows: list[Row] = []
    if isinstance(context, ModelContext):
        columns += [Column("Finding", 5.8), Column("Ratio", 1.6, True)]
        for exhibit in context.exhibits:
            finding = exhibit.finding
            reason = describe_reason(finding.reason, context.target) if finding.reason else ""
            notes = [f"{reason[0].upper()}{reason[1:].rstrip('.')}."] if reason else []
            if len(context.groups) > 1 and (group := context.groups_by_exhibit.get(exhibit.number)):
                notes.append(f"The validation of condition {group.number} applies.")
            ratio = format_candidate_ratio(finding.ranking[0]) if finding.supported else ""
            citations = cite_notes(notes + _list_notes(context, exhibit))
            rows.append((exhibit.number, exhibit.name, get_headline(finding), ratio, citations))
    else:
        rows = [(e.number, e.name, cite_notes(notes)) for e in context.exhibits if (notes := _list_notes(context, e))]
    if rows:
        yield Heading("All exhibits", 2)
        if note_numbers:
            note_columns = [Column("Note", 1), Column("Reasons and notes, cited by number in the next table", 13)]
            yield Table(note_columns, [(str(number), note) for note, number in note_numbers.items()])
        yield Table([*columns, Column("Notes", 1.3)], rows).drop_empty_columns()
