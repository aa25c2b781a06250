"""Exporting and previewing a report. These functions only read; `workflow.report` computes the results."""

import copy
import datetime
from collections.abc import Collection, Iterator
from pathlib import Path

from forensic_core.case.case import Case
from forensic_core.errors import EarmarkError
from forensic_core.progress import Progress, no_progress
from forensic_core.report.blocks import Block, Paragraph, Report, Table
from forensic_core.report.content import build_report, get_other_sections
from forensic_core.report.context import ReportContext, ReportOptions, build_context
from forensic_core.report.schema import build_report_json, render_json
from forensic_core.report.spreadsheet import render_findings_csv, render_labels_csv, render_log_csv
from forensic_core.workflow.export import check_output_path, open_export
from forensic_resources import RESOURCE_DIRECTORY
lazy from forensic_core.report.pdf import render_pages, render_pdf
lazy from forensic_core.report.word import render_docx
lazy from forensic_core.workflow.review import FINDINGS_FILE_NAME, write_review
lazy from forensic_core.workflow.review_extract import list_review_entries, list_review_recordings

REPORT_SUFFIXES = (".pdf", ".docx", ".csv", ".json", ".zip")

_MAX_PREVIEW_ROWS = 70
_MAX_PREVIEW_EXHIBITS = 8
_MAX_PREVIEW_PAGES = 24


def export_report(
    case: Case,
    model_name: str | None,
    output: Path,
    progress: Progress = no_progress,
    *,
    date: datetime.date | None = None,
    sections: Collection[str] | None = None,
    all_exhibits: bool = False,
    whole_case: bool = False,
    overwrite: bool = False,
) -> None:
    """Write the report (.pdf, .docx), the findings (.csv, .json) or the review archive (.zip).

    With `model_name` None, the report has the exhibits and the analyses but no findings. `date` defaults to today.
    `sections` holds the keys of the optional sections to include, and defaults to all of them. `all_exhibits` gives
    every exhibit its own block even if there are more than `MAX_DETAILED_EXHIBITS`. `whole_case` puts every
    recording, model and log entry in a review archive.
    """
    check_output_path(case, output, REPORT_SUFFIXES, overwrite)
    if model_name is None and output.suffix.lower() == ".csv":
        raise EarmarkError("A .csv report lists a model's findings. Choose a model, or write .pdf, .docx or .json.")
    options = ReportOptions(
        date=date or datetime.date.today(), omitted_sections=_list_omitted_sections(sections), all_exhibits=all_exhibits
    )
    context = build_context(case, model_name, options, progress)
    report = build_report(context)
    description = f"report {report.id} of {model_name}" if model_name else f"report {report.id}"
    with open_export(case, output, description, overwrite) as stream:
        match output.suffix.lower():
            case ".pdf":
                stream.write(render_pdf(report, progress))
            case ".docx":
                stream.write(render_docx(report, progress))
            case ".csv":
                stream.write(render_findings_csv(build_report_json(context, report.id)))
            case ".json":
                stream.write(render_json(build_report_json(context, report.id)))
            case ".zip":
                documents = _render_review_documents(context, report, progress, whole_case)
                write_review(case, model_name, documents, stream, progress, whole_case=whole_case)
        progress("Saving", 0, 0)  # typesetting cannot be interrupted, so a cancellation during it takes effect here


def render_preview(
    case: Case,
    model_name: str | None,
    progress: Progress = no_progress,
    *,
    sections: Collection[str] | None = None,
    all_exhibits: bool = False,
) -> list[bytes]:
    """Return the first pages as PNG. Long tables and sections are truncated, so that later ones show too."""
    options = ReportOptions(
        date=datetime.date.today(),
        omitted_sections=_list_omitted_sections(sections),
        all_exhibits=all_exhibits,
        max_block_count=_MAX_PREVIEW_EXHIBITS,
    )
    report = build_report(build_context(case, model_name, options, progress))
    blocks = [*_truncate_table(block) for block in report.blocks]
    return render_pages(copy.replace(report, blocks=blocks), progress)[:_MAX_PREVIEW_PAGES]


def _list_omitted_sections(sections: Collection[str] | None) -> list[str]:
    return [] if sections is None else get_other_sections(sections)


def _render_review_documents(
    context: ReportContext, report: Report, progress: Progress, whole_case: bool
) -> dict[str, bytes]:
    case = context.case
    document = build_report_json(context, report.id)
    recordings = case.recordings if whole_case else list_review_recordings(case, context.model_name)
    entries = case.database.get_entries() if whole_case else list_review_entries(case, context.model_name)
    return {
        "README.txt": (RESOURCE_DIRECTORY / "report" / "review.txt").read_bytes(),
        "report.pdf": render_pdf(report, progress),
        FINDINGS_FILE_NAME: render_json(document),
        "findings.csv": render_findings_csv(document),
        "labels.csv": render_labels_csv(recordings),
        "log.csv": render_log_csv(entries),
    }


def _truncate_table(block: Block) -> Iterator[Block]:
    if isinstance(block, Table) and len(block.rows) > _MAX_PREVIEW_ROWS:
        yield copy.replace(block, rows=block.rows[:_MAX_PREVIEW_ROWS])
        yield Paragraph(f"The exported report has all {len(block.rows):,} rows.", "Truncated in the preview.", "notice")
    else:
        yield block
