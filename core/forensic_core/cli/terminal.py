"""What the commands share: arguments, results on standard output, and progress and messages on standard error."""

import json
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from forensic_core.text.formatting import shorten_text
lazy from forensic_core.case.case import Case
lazy from forensic_core.case.schema import to_builtins

PATH = click.Path(path_type=Path)
case_argument = click.argument("directory", metavar="CASE", type=PATH)
model_option = click.option("--model", "name", required=True, help="The model's name.")
target_option = click.option("--target", required=True, help="device, session, speaker, or another label column.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the output file if it exists.")

_CLEAR_LINE = "\r" + " " * 79 + "\r"
_REFRESH_INTERVAL_SECONDS = 0.1


def open_case(directory: Path, *, write: bool = True) -> Case:
    """Open a case until the command ends."""
    return click.get_current_context().with_resource(Case.open(directory, write=write))


def parse_assignments(words: Iterable[str]) -> dict[str, str]:
    """Return words such as `alpha=20` as a dictionary."""
    if malformed := [word for word in words if "=" not in word]:
        raise click.UsageError(f"Write {malformed[0]!r} as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (word.partition("=") for word in words)}


def print_result(text: str) -> None:
    """Print a line on standard output."""
    _print_escaped_text(_escape_control_characters(text))


def print_message(text: str) -> None:
    """Print a line on standard error."""
    click.echo((_CLEAR_LINE if sys.stderr.isatty() else "") + _escape_control_characters(text), err=True)


def print_json(value: object) -> None:
    """Print Structs or plain values as one line of JSON."""
    print_result(json.dumps(to_builtins(value), allow_nan=False))


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns."""
    cells = [[_escape_control_characters(str(cell)) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    _print_escaped_text("\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells))


class ProgressPrinter:
    """A progress callback that rewrites one line on a terminal, and elsewhere prints a line for each new stage."""

    def __init__(self) -> None:
        self._printed_stages: set[str] = set()
        self._last_refresh = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            if stage and stage not in self._printed_stages:
                self._printed_stages.add(stage)
                print_message(f"{stage}...")
        elif time.monotonic() - self._last_refresh > _REFRESH_INTERVAL_SECONDS:
            self._last_refresh = time.monotonic()
            line = f"{shorten_text(stage, 58)}{f' {done:,} of {total:,}' if total else '...'}"
            click.echo(_CLEAR_LINE + _escape_control_characters(line), err=True, nl=False)


def _print_escaped_text(text: str) -> None:
    click.echo(_CLEAR_LINE if sys.stderr.isatty() else "", err=True, nl=False)
    click.echo(text)


def _escape_control_characters(text: str) -> str:
    """Escape what a terminal would interpret in users' text."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
