"""The file structure section."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from forensic_core.audio.structure.comparison import Comparison, Consistency, FieldStatus
from forensic_core.audio.structure.records import Observation
from forensic_core.audio.structure.tags import remove_personal_tags
from forensic_core.case.recording import Recording
from forensic_core.pipeline.structure import CaseStructure, Conflict, ExhibitStructure, read_recording_structure
from forensic_core.report.analysis_section import AnalysisSection, Results
from forensic_core.report.blocks import Block, Column, Heading, Paragraph, Table
from forensic_core.report.context import MAX_DETAILED_EXHIBITS, Exhibit, ReportContext
from forensic_core.text import structure as text
from forensic_core.text.formatting import join_names, pluralize
from forensic_core.workflow.structure import select_recordings

_MAX_GROUP_COUNT = 12  # with a field table; the summary table lists them all
_MAX_CANDIDATE_COLUMNS = 3
_MAX_ROW_COUNT = 40
_MAX_VALUE_LENGTH = 160

_METHOD = (
    "A file's signature summarises what the program that wrote it fixes: the order of its parts, the encoder's "
    "settings and the set of tags. Length, dates and titles do not enter it."
)
_COMPARISON_METHOD = (
    "A questioned file is consistent with a candidate if one of that candidate's reference files has the same "
    "signature and names the same device model, if any. It is inconsistent if it differs in a field that those files "
    "all share. Consistency does not identify a device. Inconsistency does not exclude one, since a device can record "
    "with several apps and a transfer can rewrite a file."
)


def _build_blocks(context: ReportContext, results: Results) -> Iterator[Block]:
    has_references = any(result.payload.has_references for result in results)
    yield Paragraph(f"{_METHOD} {_COMPARISON_METHOD}" if has_references else _METHOD)
    yield Paragraph(text.CAUTION, style="notice")
    ids_by_conflict = defaultdict(list)
    for recording_id, conflict in _find_conflicts(context, results, context.exhibits).items():
        ids_by_conflict[conflict].append(recording_id)
    for conflict, recording_ids in ids_by_conflict.items():
        yield Paragraph(conflict.description, f"Conflict for {_join_exhibits(context, recording_ids)}.")
    for result in results:
        if result.payload.target == "speaker":
            yield Paragraph("The structure concerns the recording program, and says nothing about who is speaking.")
        if missing_count := len(select_recordings(context.case, result.payload.target)) - len(result.recording_ids):
            added = pluralize(missing_count, "recording")
            yield Paragraph(f"This comparison omits {added} added or labelled after it was made.", style="notice")
        yield from _build_comparison(context, result.payload)
    structure = _get_main_structure(context, results)
    yield from _build_observations(context, structure.exhibits)
    yield from _build_tags(context, structure.exhibits)


def _build_comparison(context: ReportContext, structure: CaseStructure) -> Iterator[Block]:
    ids_by_group = defaultdict(list)
    for exhibit in structure.exhibits:
        ids_by_group[exhibit.group_index].append(exhibit.recording_id)
    if structure.has_references:
        yield Heading(f"Comparison by {structure.target}", 2)
    rows = []
    for index, recording_ids in ids_by_group.items():
        group = structure.groups[index]
        conclusion = text.describe_consistencies(group.conclusions.consistencies)
        rows.append((_join_exhibits(context, recording_ids), group.profile.signature, conclusion))
    yield Table([Column("Exhibits", 1), Column("Signature", 1.3), Column("File structure", 2.6)], rows)
    for index, recording_ids in list(ids_by_group.items())[:_MAX_GROUP_COUNT]:
        yield from _build_field_table(_join_exhibits(context, recording_ids), structure.compare_candidates(index))


def _build_field_table(exhibits: str, comparisons: dict[str, Comparison]) -> Iterator[Block]:
    """Yield the fields that differ, with one column for each set of candidates whose files have equal values."""
    labels_by_fields = defaultdict(list)
    for label, comparison in comparisons.items():
        labels_by_fields[comparison.fields].append(label)
    columns = [({field.key: field for field in fields}, labels) for fields, labels in labels_by_fields.items()]
    omitted_count = sum(len(labels) for _, labels in columns[_MAX_CANDIDATE_COLUMNS:])
    columns = columns[:_MAX_CANDIDATE_COLUMNS]
    values = {f.key: f.questioned for fields, _ in columns for f in fields.values() if f.status != FieldStatus.SAME}
    if not values:
        return
    rows = []
    for key, value in list(values.items())[:_MAX_ROW_COUNT]:
        cells = []
        for fields, _ in columns:
            field = fields.get(key)
            if field is None or field.status == FieldStatus.SAME:
                cells.append("same" if field else "\N{EN DASH}")
            else:
                shown = _truncate_cell(text.format_field_values(field.references))
                cells.append(f"{text.describe_field_status(field)}: {shown}")
        rows.append((text.get_field_title(key), _truncate_cell(value or text.ABSENT), *cells))
    omissions = [
        *([pluralize(len(values) - _MAX_ROW_COUNT, "further field")] if len(values) > _MAX_ROW_COUNT else []),
        *([pluralize(omitted_count, "further candidate")] if omitted_count else []),
    ]
    yield Paragraph(
        "The fields that differ. Those that vary among a candidate's own files carry no weight."
        + (f" Not shown: {join_names(omissions)}." if omissions else ""),
        f"{exhibits}.",
    )
    yield Table([Column(title, 1) for title in ("Field", "Questioned", *(join_names(c[1]) for c in columns))], rows)


def _build_observations(context: ReportContext, exhibits: Sequence[ExhibitStructure]) -> Iterator[Block]:
    yield Heading("Observations on the files", 2)
    occurrences: dict[str, list[tuple[ExhibitStructure, Observation]]] = defaultdict(list)
    for exhibit in exhibits:
        for observation in exhibit.observations:
            occurrences[observation.code].append((exhibit, observation))
    if not occurrences:
        yield Paragraph(text.NO_OBSERVATIONS)
    for members in occurrences.values():
        example = members[0][1]
        yield Paragraph(
            f"Innocent explanations: {text.describe_explanations(example)}", f"{text.get_observation_title(example)}."
        )
        ids_by_evidence = defaultdict(list)
        for exhibit, observation in members:
            shared = text.describe_shared_count(exhibit.shared_counts[observation.code], exhibit.same_signature_count)
            ids_by_evidence[f"{text.describe_evidence(observation)} {shared}".strip()].append(exhibit.recording_id)
        listed = list(ids_by_evidence.items())
        for evidence, recording_ids in listed[:_MAX_GROUP_COUNT]:
            yield Paragraph(evidence, f"{_join_exhibits(context, recording_ids)}:", "bullet")
        if remaining_ids := sorted({i for _, recording_ids in listed[_MAX_GROUP_COUNT:] for i in recording_ids}):
            yield Paragraph("Likewise, with other values.", f"{_join_exhibits(context, remaining_ids)}:", "bullet")


def _build_tags(context: ReportContext, exhibits: Sequence[ExhibitStructure]) -> Iterator[Block]:
    """Yield the exhibits that have tags or several tracks. Each file is read, since the stored result has no tags."""
    case = context.case
    max_count = MAX_DETAILED_EXHIBITS if context.has_many_exhibits else len(exhibits)
    read_files = ((e, read_recording_structure(case, case.get_recording(e.recording_id))) for e in exhibits[:max_count])
    informative = ((exhibit, file) for exhibit, file in read_files if file.tags or len(file.tracks) > 1)
    files = list(islice(informative, _MAX_GROUP_COUNT + 1))
    if files:
        yield Heading("Tracks and tags", 2)
    for exhibit, file in files[:_MAX_GROUP_COUNT]:
        tags = file.tags if case.details.include_personal_tags else remove_personal_tags(file.tags)
        rows = [(f"Track {number}", text.describe_track(track)) for number, track in enumerate(file.tracks, 1)]
        rows += [(_truncate_cell(name), _truncate_cell(value)) for name, value in tags.items() if value]
        notes = [f"{file.container}, {file.size:,} bytes."]
        if withheld_count := len(file.tags) - len(tags):
            notes.append(f"Withheld as possible personal data: {pluralize(withheld_count, 'tag')}.")
        if len(rows) > _MAX_ROW_COUNT:
            notes.append(f"Not shown: {pluralize(len(rows) - _MAX_ROW_COUNT, 'further tag')}.")
        yield Paragraph(" ".join(notes), f"{context.get_recording_name(exhibit.recording_id)}:")
        yield Table.from_pairs(rows[:_MAX_ROW_COUNT])
    if len(files) > _MAX_GROUP_COUNT:
        yield Paragraph(f"Only the first {_MAX_GROUP_COUNT} exhibits that have tags are shown.", style="small")
    elif len(exhibits) > max_count:
        yield Paragraph(f"Tags are listed only for the first {max_count} exhibits, where they have any.", style="small")


def _summarize(context: ReportContext, results: Results) -> str:
    structure = _get_main_structure(context, results)
    groups = [structure.groups[exhibit.group_index] for exhibit in structure.exhibits]
    files = pluralize(len(groups), "questioned file")
    if not structure.has_references:
        return f"The structure of {files} was examined. There were no reference files to compare with."
    consistent_count = sum(Consistency.CONSISTENT in group.conclusions.consistencies.values() for group in groups)
    summary = f"Consistent with a candidate's reference files: {consistent_count:,} of {files}."
    if len(groups[0].conclusions.consistencies) > 1 and all(
        set(group.conclusions.consistencies.values()) == {Consistency.CONSISTENT} for group in groups
    ):
        summary = "Every questioned file is consistent with every candidate's reference files, so it favours none."
    elif consistent_count:
        summary += " That does not identify a device."
    if conflicts := _find_conflicts(context, results, context.exhibits):
        summary += f" It conflicts with the finding for {_join_exhibits(context, list(conflicts))}."
    return f"{summary} Metadata can be edited, and enters no likelihood ratio."


def _describe_exhibit(context: ReportContext, results: Results, recording: Recording) -> list[str]:
    exhibit = context.exhibits_by_id[recording.id]
    if not (exhibit.finding and exhibit.finding.supported):
        return []
    return [conflict.description for conflict in _find_conflicts(context, results, [exhibit]).values()]


def _find_conflicts(context: ReportContext, results: Results, exhibits: Sequence[Exhibit]) -> dict[int, Conflict]:
    """Return the conflicts of the findings of `exhibits` with the stored comparison, by recording id."""
    structure = _get_main_structure(context, results)
    if context.model is None or context.model.card.target != structure.target:
        return {}
    supported_labels = {exhibit.recording.id: exhibit.finding.supported for exhibit in exhibits if exhibit.finding}
    return {
        exhibit.recording_id: conflict
        for exhibit in structure.exhibits
        if (supported := supported_labels.get(exhibit.recording_id))
        and (conflict := structure.groups[exhibit.group_index].conclusions.find_conflict(structure.target, supported))
    }


def _get_main_structure(context: ReportContext, results: Results) -> CaseStructure:
    """Return the result for the model's target, or else the first."""
    structures: list[CaseStructure] = [result.payload for result in results]
    target = context.model.card.target if context.model else ""
    return next((structure for structure in structures if structure.target == target), structures[0])


def _truncate_cell(value: str) -> str:
    return text.truncate_text(value, _MAX_VALUE_LENGTH)


def _join_exhibits(context: ReportContext, recording_ids: Sequence[int]) -> str:
    numbers = {exhibit.recording.id: exhibit.number for exhibit in context.exhibits}
    return join_names([numbers[recording_id] for recording_id in dict.fromkeys(recording_ids)], max_count=12)


SECTION = AnalysisSection(
    title="File structure", build_blocks=_build_blocks, summarize=_summarize, describe_exhibit=_describe_exhibit
)
