"""Time the path from files to findings. Every contender runs as cold processes, on the same files and cores."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from forensic_core.embeddings.ubm import FRAMES_PER_COMPONENT
from harness import EARMARK, run_earmark, run_process, save_row
from inputs import SHEET_HELP, read_sheet, select_role, synthesize_recordings, write_sheet, write_voice_note
from plain import COMPONENT_COUNT

_BACKGROUND_DURATION = 30  # seconds per synthesized recording


def time_interleaved(contenders: Sequence[Callable[[], float]], repeat_count: int) -> list[float]:
    """Return the median seconds of each contender. They take turns, so that varying load affects all alike."""
    rounds: list[list[float]] = []
    for _ in range(repeat_count):
        rounds.append([])
        for time_contender in contenders:
            os.sync()
            rounds[-1].append(time_contender())
        print("round", *(f"{seconds:.1f}" for seconds in rounds[-1]), flush=True)
    return [median(durations) for durations in zip(*rounds, strict=True)]


def time_process(command: Sequence[object], core_count: int) -> float:
    return run_process(command, core_count).seconds


def time_commands(sheet: Path, recipe: str, core_count: int, program: Sequence[object] = EARMARK) -> float:
    """Return the seconds from an empty case to its findings."""
    commands = {
        "new": [],
        "add": ["--labels", sheet],
        "train": ["--target", "device", "--recipe", recipe, "--name", "m"],
        "identify": ["--model", "m", "--json"],
    }
    with tempfile.TemporaryDirectory() as case:
        return sum(time_process([*program, name, case, *arguments], core_count) for name, arguments in commands.items())


def compare_with_scripts(options: argparse.Namespace, directory: Path) -> None:
    """Time `gsv-rfda-svm` against plain.py, with and without its cross-validation."""
    rows = read_sheet(options.sheet)
    count = round(options.background_hours * 3600 / _BACKGROUND_DURATION)
    background = synthesize_recordings(
        select_role(rows, "background"), count, _BACKGROUND_DURATION, directory / "audio"
    )
    sheet = write_sheet(directory / "labels.csv", background + [row for row in rows if row["role"] != "background"])
    script = [sys.executable, Path(__file__).with_name("plain.py"), sheet, "--ubm-frames", options.script_ubm_frames]
    # Numba compiles librosa's kernels once per installation, which is not part of the comparison.
    run_process([sys.executable, "-c", "import librosa, numpy; librosa.feature.mfcc(y=numpy.ones(4096, 'f'))"])
    for core_count in options.cores:
        contenders = [
            partial(time_commands, sheet, "gsv-rfda-svm", core_count),
            partial(time_process, script, core_count),
            partial(time_process, [*script, "--cross-validate"], core_count),
        ]
        seconds, plain_seconds, validated_seconds = time_interleaved(contenders, options.repeat_count)
        key = {
            "Background, hours": f"{options.background_hours:g}",
            "Script's UBM frames": options.script_ubm_frames,
            "Cores": core_count,
        }
        values = {
            "Earmark, s": seconds,
            "Script, s": plain_seconds,
            "Speedup": plain_seconds / seconds,
            "Cross-validating script, s": validated_seconds,
            "Speedup over it": validated_seconds / seconds,
        }
        save_row("scripts", key, values)


def compare_with_baseline(options: argparse.Namespace, directory: Path) -> None:
    """Time `auto` against another installation of Earmark."""
    for core_count in options.cores:
        programs = EARMARK, [options.baseline]
        contenders = [partial(time_commands, options.sheet, "auto", core_count, program) for program in programs]
        seconds, baseline_seconds = time_interleaved(contenders, options.repeat_count)
        values = {"Earmark, s": seconds, "Baseline, s": baseline_seconds, "Speedup": baseline_seconds / seconds}
        save_row("baseline", {"Task": f"`{options.sheet.resolve().parent.name}`", "Cores": core_count}, values)


def time_new_codec(options: argparse.Namespace, directory: Path) -> None:
    """Time `identify` for one questioned clip in a codec that the model has not seen, against the first training."""
    rows = read_sheet(options.sheet)
    sheet = write_sheet(directory / "labels.csv", [row for row in rows if row["role"] != "questioned"])
    clip = directory / "questioned.opus"
    write_voice_note(select_role(rows, "questioned")[0], clip)
    for core_count in options.cores:
        case = directory / f"case-{core_count}"
        run_earmark("new", case)
        run_earmark("add", case, "--labels", sheet)
        training = run_earmark("train", case, "--target", "device", "--name", "m", core_count=core_count)
        run_earmark("add", case, clip)
        inference = run_earmark("identify", case, "--model", "m", "--json", core_count=core_count)
        values = {
            "First training, s": training.seconds,
            "One Opus clip, s": inference.seconds,
            "Fraction, %": round(100 * inference.seconds / training.seconds),
        }
        save_row("new-codec", {"Task": f"`{options.sheet.resolve().parent.name}`", "Cores": core_count}, values)


def main() -> None:
    comparisons = {"scripts": compare_with_scripts, "baseline": compare_with_baseline, "new-codec": time_new_codec}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path, help=SHEET_HELP)
    parser.add_argument("comparison", choices=list(comparisons))
    parser.add_argument("--cores", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--repeat-count", type=int, default=3)
    parser.add_argument("--background-hours", type=float, default=9)
    parser.add_argument(
        "--script-ubm-frames", type=int, default=COMPONENT_COUNT * FRAMES_PER_COMPONENT, help="default: as in Earmark"
    )
    parser.add_argument("--baseline", type=Path, help="the `earmark` executable of the release to compare with")
    options = parser.parse_args()
    if options.comparison == "baseline" and not options.baseline:
        parser.error("the baseline comparison requires --baseline")
    with tempfile.TemporaryDirectory() as directory:
        comparisons[options.comparison](options, Path(directory))


if __name__ == "__main__":
    main()
