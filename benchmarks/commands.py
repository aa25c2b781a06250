"""Time every command as a cold process, on the recordings of a sheet and on cases synthesized from them."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from harness import run_earmark, save_row
from inputs import (
    SAMPLE_RATE,
    SHEET_HELP,
    Row,
    read_samples,
    read_sheet,
    select_role,
    synthesize_recordings,
    write_sheet,
    write_voice_note,
)

CASE_TITLES = {
    "stereo": "Ten 48 kHz stereo files",
    "sheet": "The sheet",
    "mp3": "Three hours of MP3",
    "voice-notes": "500 voice notes",
}
QUICK_COMMANDS = ("--help", "list", "details", "models", "log")
_SETUP_COMMANDS = ("new", "add", "train")


def write_stereo(row: Row, suffix: str, repeat_count: int = 1) -> Row:
    """Write the recording at 48 kHz in two channels, with full-band noise, and return its row."""
    samples = soxr.resample(read_samples(row), SAMPLE_RATE, 48000)
    path = Path(row["path"]).with_suffix(f".stereo{suffix}")
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", 48000, 2) as stream:
        for _ in range(repeat_count):
            stream.write(samples[:, None] + 1e-3 * rng.standard_normal((len(samples), 2), dtype=np.float32))
    return row | {"path": str(path)}


def build_rows(case_name: str, rows: list[Row], directory: Path) -> list[Row]:
    """Write the audio of the case `case_name` to `directory`, and return its rows."""
    if case_name == "sheet":
        return rows
    devices = sorted({row["device"] for row in select_role(rows, "reference")})[:3]
    references = [row | {"speaker": ""} for row in select_role(rows, "reference") if row["device"] in devices]
    reference_count, duration, questioned_count = {
        "stereo": (9, 20, 1),
        "mp3": (3, 60, 1),
        "voice-notes": (450, 8, 50),
    }[case_name]
    new_rows = synthesize_recordings(references, reference_count, duration, directory / "references")
    questioned = select_role(rows, "questioned")
    new_rows += synthesize_recordings(questioned, questioned_count, min(duration, 20), directory / "questioned")
    if case_name == "voice-notes":
        return [write_voice_note(row, Path(row["path"]).with_suffix(".opus")) for row in new_rows]
    if case_name == "mp3":
        return [write_stereo(row, ".mp3", 60 if row["role"] == "reference" else 1) for row in new_rows]
    return [write_stereo(row, ".wav") for row in new_rows]


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that select the cases, and that `prepare_sheet` reads."""
    parser.add_argument("sheet", type=Path, help=SHEET_HELP)
    parser.add_argument("--cases", nargs="+", default=list(CASE_TITLES), choices=list(CASE_TITLES))
    parser.add_argument("--audio-directory", type=Path, help="keep the synthesized cases here, and reuse them")


def prepare_sheet(case_name: str, options: argparse.Namespace, temporary_directory: str) -> Path:
    """Return the label sheet of the case `case_name`, synthesizing its audio unless it was kept."""
    directory = Path(options.audio_directory or temporary_directory, case_name).resolve()
    sheet = directory / "labels.csv"
    if not sheet.exists():
        directory.mkdir(parents=True, exist_ok=True)
        write_sheet(sheet, build_rows(case_name, read_sheet(options.sheet), directory))
    return sheet


def list_commands(sheet: Path, directory: Path) -> dict[str, list[object]]:
    """Return the arguments of each command, in an order in which they can run."""
    case = directory / "case"
    first_path = read_sheet(sheet)[0]["path"]
    model = ["--model", "m"]
    return {
        "--help": ["--help"],
        "inspect FILE": ["inspect", first_path],
        "structure FILE": ["structure", first_path],
        "new": ["new", case],
        "add": ["add", case, "--labels", sheet],
        "list": ["list", case],
        "details": ["details", case],
        "edit": ["edit", case, "1", "--label", "note=first"],
        "check": ["check", case, "--target", "device"],
        "train": ["train", case, "--target", "device", "--name", "m"],
        "models": ["models", case],
        "identify": ["identify", case, *model],
        "cluster": ["cluster", case, "--target", "device"],
        "segment": ["segment", case, "--target", "device"],
        "report (PDF)": ["report", case, *model, "--output", directory / "report.pdf"],
        "report (DOCX)": ["report", case, *model, "--output", directory / "report.docx"],
        "report (archive)": ["report", case, *model, "--output", directory / "review.zip"],
        "verify": ["verify", case],
        "sweep": ["sweep", case, "--target", "device"],
        "export-model": ["export-model", case, *model, "--output", directory / "m.earmark-model"],
        "import-model": ["import-model", case, directory / "m.earmark-model"],
        "log": ["log", case],
    }


def time_command(case_name: str, command: str, arguments: list[object], core_count: int) -> None:
    repeat_count = 3 if command in QUICK_COMMANDS else 1
    seconds = min(run_earmark(*arguments, core_count=core_count).seconds for _ in range(repeat_count))
    title = f"`{command}`, on one core" if core_count == 1 else f"`{command}`"
    save_row("commands", {"Command": title}, {f"{CASE_TITLES[case_name]}, s": seconds})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_arguments(parser)
    parser.add_argument("--quick", action="store_true", help=f"only {', '.join(_SETUP_COMMANDS + QUICK_COMMANDS)}")
    parser.add_argument("--skip", nargs="+", default=[], metavar="COMMAND")
    options = parser.parse_args()
    for case_name in options.cases:
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            sheet = prepare_sheet(case_name, options, name)
            for command, arguments in list_commands(sheet, directory).items():
                if arguments[0] in options.skip or (options.quick and command not in _SETUP_COMMANDS + QUICK_COMMANDS):
                    continue
                for core_count in (1, 2) if command in QUICK_COMMANDS else (2,):
                    time_command(case_name, command, arguments, core_count)


if __name__ == "__main__":
    main()
