"""Writing a `Report` as DOCX. It uses Word's built-in styles, so that a laboratory's template can restyle it."""

import copy
import datetime
import io

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.table import CT_Row
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.table import Table as DocxTable
from docx.table import _Row
from docx.text.paragraph import Paragraph as DocxParagraph

from forensic_core.progress import Progress
from forensic_core.report.blocks import Chart, Contents, HashCell, Heading, Image, Paragraph, Report, Row, Table
from forensic_core.report.drawing import render_plot
from forensic_core.report.escaping import escape_unprintable

_TEXT_WIDTH = Mm(170)
_HEADING_COLOR = RGBColor(0x1F, 0x3A, 0x5F)
_NOTICE_COLOR = RGBColor(0x8A, 0x3B, 0x00)
_STYLE_METRICS = {  # font size, space before and space after, in points
    "Normal": (10, 3, 4),
    "Title": (18, 0, 6),
    "Heading 1": (13, 12, 4),
    "Heading 2": (10.5, 8, 4),
    "TOC Heading": (13, 12, 4),
    "Caption": (8.5, 2, 10),
    "Footer": (8, 0, 0),
    "Small": (8.5, 3, 4),
    "Notice": (10, 6, 6),
    "Command": (8.5, 3, 4),
    "Table Text": (8, 1.5, 1.5),
    "Table Number": (8, 1.5, 1.5),
    "Hash": (8, 0, 1.5),
    "Small Hash": (5.5, 0, 1.5),
}
_PARAGRAPH_STYLES = {
    "body": "Normal",
    "bullet": "List Bullet",
    "small": "Small",
    "notice": "Notice",
    "code": "Command",
}


def render_docx(report: Report, progress: Progress) -> bytes:
    """Return a DOCX file with the same blocks as the PDF. Charts are embedded as PNG."""
    document = _create_document(report)
    figure_count = 0
    for index, block in enumerate(report.blocks):
        progress("Writing the report", index, len(report.blocks))
        match block:
            case Heading():
                document.add_heading(escape_unprintable(block.text), block.level)
            case Paragraph():
                paragraph = document.add_paragraph(style=_PARAGRAPH_STYLES[block.style])
                if block.lead:
                    paragraph.add_run(f"{escape_unprintable(block.lead)} ", "Strong")
                paragraph.add_run(escape_unprintable(block.text))
            case Table():
                _add_table(document, block, progress)
            case Contents():
                _add_contents(document, report)
            case Chart() | Image():
                _add_picture(document, block)
                if block.caption:
                    figure_count += 1
                    document.add_paragraph(f"Figure {figure_count}. {escape_unprintable(block.caption)}", "Caption")
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def _create_document(report: Report) -> Document:
    """Return an empty A4 document with the report's properties, styles and footer."""
    document = docx.Document()
    properties = document.core_properties
    properties.title = report.title
    properties.language = "en-GB"
    properties.author = properties.comments = properties.last_modified_by = ""
    properties.created = properties.modified = datetime.datetime.combine(report.date, datetime.time(12))
    section = document.sections[0]
    section.page_width = Mm(210)
    section.page_height = Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(20)
    _define_styles(document)
    footer = section.footer.paragraphs[0]
    _add_field(footer, f"{escape_unprintable(report.footer)}  ·  page ", "PAGE")
    _add_field(footer, " of ", "NUMPAGES")
    return document


def _add_field(paragraph: DocxParagraph, prefix: str, field_code: str) -> None:
    paragraph.add_run(prefix)
    paragraph._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): field_code}))


def _add_contents(document: Document, report: Report) -> None:
    """Add a TOC field that lists the headings. Word adds the page numbers when the field is updated."""
    document.add_paragraph("Contents", "TOC Heading")
    paragraph = document.add_paragraph(style="Small")
    _add_field(paragraph, "", r'TOC \o "1-1" \h')
    titles = [block.text for block in report.blocks if isinstance(block, Heading) and block.level == 1]
    field = paragraph._p[-1]
    field.append(paragraph.add_run(escape_unprintable("\n".join(titles)))._r)


def _define_styles(document: Document) -> None:
    styles = document.styles
    for name, (font_size, space_before, space_after) in _STYLE_METRICS.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        styles[name].font.size = Pt(font_size)
        paragraph_format = styles[name].paragraph_format
        paragraph_format.space_before = Pt(space_before)
        paragraph_format.space_after = Pt(space_after)
        paragraph_format.line_spacing = 1
    for name in ("Title", "Heading 1", "Heading 2", "TOC Heading", "Caption"):
        styles[name].font.color.rgb = _HEADING_COLOR
    for name in ("Command", "Hash", "Small Hash"):
        styles[name].font.name = "Courier New"
    styles["Normal"].font.name = "Arial"
    styles["Notice"].font.color.rgb = _NOTICE_COLOR
    styles["Caption"].font.bold = False
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _add_table(document: Document, block: Table, progress: Progress) -> None:
    table = document.add_table(0, len(block.columns), "Table Grid")
    table.autofit = False
    total_width = sum(column.width for column in block.columns)
    for docx_column, column in zip(table.columns, block.columns, strict=True):
        docx_column.width = Emu(round(_TEXT_WIDTH * column.width / total_width))
    has_header = any(column.title for column in block.columns)
    if has_header:
        _fill_row(_add_empty_row(table, block, is_header=True), [column.title for column in block.columns], "")
    # Copying a row is several times faster than building one through python-docx.
    template = _add_empty_row(table, block, is_header=False)
    for index, values in enumerate(block.rows):
        progress("Writing a table", index, len(block.rows))
        template.addprevious(row := copy.deepcopy(template))
        _fill_row(row, values, "SmallHash" if has_header else "Hash")
    table._tbl.remove(template)
    document.add_paragraph(style="Table Text")  # Word merges adjacent tables that no paragraph separates


def _add_empty_row(table: DocxTable, block: Table, *, is_header: bool) -> CT_Row:
    """Add a row whose cells each hold one styled paragraph with one empty run."""
    row: _Row = table.add_row()  # type: ignore[no-untyped-call]
    row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    if is_header:
        row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats the row on each page
    elif block.density == "tall":
        row.height = Mm(12)
    for cell, column in zip(row.cells, block.columns, strict=True):
        paragraph = cell.paragraphs[0]
        paragraph._p.style = "TableNumber" if column.numeric else "TableText"
        run = paragraph.add_run()
        if is_header:
            run.bold = paragraph.paragraph_format.keep_with_next = True
    return row._tr


def _fill_row(row: CT_Row, values: Row, hash_style_id: str) -> None:
    """Write `values` into a row from `_add_empty_row`. A hash goes below its cell's text, if there is any."""
    for run, value in zip(list(row.iter(qn("w:r"))), values, strict=True):
        text = escape_unprintable(value if isinstance(value, str) else value.text)
        if "\n" in text:
            run.text = text  # converts line breaks to elements, and is slower than `add_t`
        elif text:
            run.add_t(text)
        if isinstance(value, HashCell):
            paragraph = run.getparent().getparent().add_p() if text else run.getparent()
            paragraph.add_r().add_t(value.hash)
            paragraph.style = hash_style_id


def _add_picture(document: Document, block: Chart | Image) -> None:
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.keep_with_next = True
    png = render_plot(block.plot, "png") if isinstance(block, Chart) else block.load()
    shape = paragraph.add_run().add_picture(io.BytesIO(png))
    shape._inline.docPr.set("descr", escape_unprintable(block.caption) or "The laboratory's logo")  # alternative text
    max_width, max_height = (Mm(164), Mm(190)) if block.caption else (Mm(60), Mm(14))
    scale = min(max_width / shape.width, max_height / shape.height)
    shape.width = Emu(round(shape.width * scale))
    shape.height = Emu(round(shape.height * scale))
