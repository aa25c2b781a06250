"""The format-independent document model. All strings are plain text, never markup.

Each block's `tag` is the value that `report.typ` dispatches on.
"""

import copy
import datetime
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, Self

from msgspec import Struct
lazy from matplotlib.figure import Figure

type Plot = Callable[[Figure], None]


class Heading(Struct, frozen=True, tag="heading"):
    """Level 0 is the document title. Level 1 headings are listed in the table of contents."""

    text: str
    level: int = 1


class Paragraph(Struct, frozen=True, tag="paragraph"):
    """`lead` is printed in bold before `text`."""

    text: str
    lead: str = ""
    style: Literal["body", "bullet", "small", "notice", "code"] = "body"


class HashCell(Struct, frozen=True):
    """A table cell with `hash` on an unbroken line below `text`."""

    text: str
    hash: str


type Row = Sequence[str | HashCell]


class Column(Struct, frozen=True):
    """`width` is relative to the other columns. Numeric columns are right-aligned."""

    title: str
    width: float
    numeric: bool = False


class Table(Struct, frozen=True, tag="table"):
    """If no column has a title, the first column holds row headers."""

    columns: Sequence[Column]
    rows: Sequence[Row]
    density: Literal["compact", "normal", "tall"] = "normal"  # "tall" leaves space for handwriting

    @classmethod
    def from_pairs(cls, pairs: Iterable[Row], value_width: float = 3) -> Self:
        """Build a table of (name, value) rows, skipping empty values. The name column has width 1."""
        return cls([Column("", 1), Column("", value_width)], [pair for pair in pairs if pair[1]])

    def drop_empty_columns(self, empty_text: str = "") -> Table:
        """Return the table without the columns whose cells all equal `empty_text`."""
        indices = [index for index in range(len(self.columns)) if any(row[index] != empty_text for row in self.rows)]
        rows = [[row[index] for index in indices] for row in self.rows]
        return copy.replace(self, columns=[self.columns[index] for index in indices], rows=rows)


class Chart(Struct, frozen=True, tag="chart"):
    """A vector figure. `plot` is called only by the formats that show figures."""

    caption: str
    plot: Plot


class Image(Struct, frozen=True, tag="image"):
    """A raster image; the logo if `caption` is empty. `load` returns PNG bytes."""

    caption: str
    load: Callable[[], bytes]


class Contents(Struct, frozen=True, tag="contents"):
    """The table of contents: the level 1 headings."""


type Block = Heading | Paragraph | Table | Chart | Image | Contents


class Report(Struct, frozen=True, kw_only=True):
    """A complete document. `footer` is printed on every page, beside the page number."""

    id: str
    title: str
    date: datetime.date
    footer: str
    blocks: Sequence[Block]


def iter_text(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield the non-empty strings of `blocks` in reading order."""
    for block in blocks:
        match block:
            case Heading():
                strings = [block.text]
            case Paragraph():
                strings = [block.lead, block.text]
            case Table():
                cells = (cell for row in block.rows for cell in row)
                strings = [column.title for column in block.columns]
                strings += [cell if isinstance(cell, str) else f"{cell.text} {cell.hash}" for cell in cells]
            case Chart() | Image():
                strings = [block.caption]
            case Contents():
                strings = []
        yield from filter(None, strings)
