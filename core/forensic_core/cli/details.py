"""The commands that show and change the details of the case, an exhibit, a candidate and the laboratory profile."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from forensic_core.cli.terminal import PATH, case_argument, open_case, parse_assignments, print_message, print_table
lazy from forensic_core.case.details import CustodyEntry
lazy from forensic_core.errors import EarmarkError
lazy from forensic_core.text.ratios import VerbalScale
lazy from forensic_core.workflow import details as workflow
lazy from forensic_core.workflow import laboratory


def _add_text_options[Command: Callable[..., None]](*names: str) -> Callable[[Command], Command]:
    """Add an option for each of `names`, and `--use-text`, which fills one of them with a standard text."""

    def decorate(command: Command) -> Command:
        help_text = "Set a field to one of the laboratory's standard texts."
        command = click.option("--use-text", multiple=True, metavar="FIELD=NAME", help=help_text)(command)
        for name in reversed(names):
            command = click.option(f"--{name}")(command)
        return command

    return decorate


@click.command("details")
@case_argument
@click.option(
    "--question",
    type=click.Choice(["open", "closed"]),
    help='open: "this candidate or any other"; closed: "one of these".',
)
@_add_text_options(
    *("number", "title", "instructing-party", "instruction", "laboratory", "laboratory-address"),
    *("examiner", "qualifications", "declaration", "reviewer", "remarks"),
)
@click.option(
    "--include-personal-tags/--exclude-personal-tags",
    default=None,
    help="Whether the report prints tags such as titles and positions.",
)
@click.option("--logo", type=PATH, help="A PNG or JPEG file.")
@click.option("--step", "steps", multiple=True, metavar="RATIO=WORD", help="Repeat it to replace the verbal scale.")
@click.option("--use-profile", is_flag=True, help="First copy the saved laboratory profile into the case.")
@click.option("--save-profile", is_flag=True, help="Save the laboratory's and examiner's details for new cases.")
def edit_case_details(
    directory: Path,
    logo: Path | None,
    steps: tuple[str, ...],
    use_profile: bool,
    save_profile: bool,
    use_text: tuple[str, ...],
    **options: Any,
) -> None:
    """Show or change the question and the report's details."""
    changes = _collect_changes(options, use_text)
    if words := parse_assignments(steps):
        changes["scale"] = VerbalScale(steps=tuple(click.FLOAT(step) for step in words), words=tuple(words.values()))
    case = open_case(directory, write=bool(changes or logo or use_profile))
    if use_profile:
        laboratory.apply_profile(case)
    workflow.update_case_details(case, **changes)
    if logo:
        case.add_picture("logo", logo.read_bytes())
    if save_profile:
        laboratory.save_profile_from_case(case)
        print_message(f"Saved the laboratory profile as {laboratory.get_profile_path()}.")
    scale = case.details.scale
    scale_text = ", ".join(f"{step:g}={word}" for step, word in zip(scale.steps, scale.words, strict=True))
    _print_fields(case.details, options, [("scale", scale_text)])


@click.command("exhibit")
@case_argument
@click.argument("path")
@_add_text_options("number", "description", "received-on", "received-from", "opinion")
@click.option("--custody", nargs=4, multiple=True, metavar="DATE FROM TO PURPOSE", help="Append a custody entry.")
@click.option("--clear-custody", is_flag=True, help="First remove the custody entries. The log keeps them.")
@click.option("--id", "recording_id", type=int, help="The id from `list`, if several recordings have PATH.")
def edit_exhibit_details(
    directory: Path,
    path: str,
    custody: tuple[tuple[str, str, str, str], ...],
    clear_custody: bool,
    recording_id: int | None,
    use_text: tuple[str, ...],
    **options: Any,
) -> None:
    """Show or change an exhibit's number, custody and opinion."""
    changes = _collect_changes(options, use_text)
    entries = [
        CustodyEntry(time=time, released_by=released_by, received_by=received_by, purpose=purpose)
        for time, released_by, received_by, purpose in custody
    ]
    case = open_case(directory, write=bool(changes or entries or clear_custody))
    ids = [item.id for item in case.recordings if path in (item.path, item.name) and recording_id in (None, item.id)]
    if not ids:
        raise EarmarkError(f"The case has no recording {path!r}. `earmark list` shows the paths and ids.")
    if len(ids) > 1:
        raise EarmarkError(f"{len(ids)} recordings have the path {path!r}. Choose one with --id, from {ids}.")
    previous_entries = () if clear_custody else case.details.get_exhibit(ids[0]).custody
    workflow.update_exhibit_details(case, ids[0], custody=(*previous_entries, *entries), **changes)
    exhibit = case.details.get_exhibit(ids[0])
    rows = [("custody", f"{e.time} | {e.released_by} | {e.received_by} | {e.purpose}") for e in exhibit.custody]
    _print_fields(exhibit, options, rows)


@click.command("candidate")
@case_argument
@click.argument("label")
@click.option("--target", default="device", show_default=True, help="The label column.")
@_add_text_options("exhibit-number", "make", "model", "serial-number", "description")
def edit_candidate_details(directory: Path, label: str, target: str, use_text: tuple[str, ...], **options: Any) -> None:
    """Show or change a candidate's make, model and serial number."""
    changes = _collect_changes(options, use_text)
    case = open_case(directory, write=bool(changes))
    workflow.update_candidate_details(case, target, label, **changes)
    _print_fields(case.details.get_candidate(target, label), options)


@click.command("laboratory")
@_add_text_options("laboratory", "laboratory-address", "examiner", "qualifications", "declaration")
@click.option(
    "--text", "texts", multiple=True, metavar="NAME=TEXT", help="Save a standard text; empty TEXT deletes it."
)
def edit_laboratory_profile(texts: tuple[str, ...], use_text: tuple[str, ...], **options: Any) -> None:
    """Show or change the details and texts that new cases reuse."""
    for name, text in parse_assignments(texts).items():
        laboratory.save_standard_text(name, text)
    if changes := _collect_changes(options, use_text):
        laboratory.update_profile(**changes)
    profile = laboratory.load_profile()
    rows = [(f"text {name}", text) for name, text in profile.standard_texts.items()]
    _print_fields(profile, options, [*rows, ("file", str(laboratory.get_profile_path()))])


def _collect_changes(options: Mapping[str, Any], use_text: Iterable[str]) -> dict[str, Any]:
    """Return the options that were given, and the standard texts that the FIELD=NAME words of `use_text` select."""
    changes = {name: value for name, value in options.items() if value is not None}
    for option, text_name in parse_assignments(use_text).items():
        if (name := option.replace("-", "_")) not in options:
            raise click.UsageError(f"--use-text needs one of the fields {', '.join(sorted(options))}, got {option!r}.")
        changes[name] = laboratory.load_profile().get_standard_text(text_name)
    return changes


def _print_fields(record: object, names: Iterable[str], extra_rows: Iterable[tuple[str, str]] = ()) -> None:
    print_table(["detail", "value"], [*((name, getattr(record, name)) for name in sorted(names)), *extra_rows])


COMMANDS = [edit_case_details, edit_exhibit_details, edit_candidate_details, edit_laboratory_profile]
