"""Measure time and memory as the input grows. A case of 20,000 recordings needs about 40 GB of disk."""

import argparse
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from sklearn.pipeline import make_pipeline

from forensic_core import GSV, MFCC, PLDA, KernelRFDA, LinearSVM
from forensic_core.models.rfda import MAX_EXACT_COUNT
from harness import EARMARK, ProcessResult, run_earmark, save_row, time_call
from inputs import (
    SAMPLE_RATE,
    SHEET_HELP,
    Row,
    read_samples,
    read_sheet,
    select_role,
    synthesize_recordings,
    write_sheet,
)

RECIPES = ["gsv-plda", "gsv-svm", "gsv-rfda-svm", "mean-mfcc-svm", "ivector-svm", "ivector-plda", "auto"]
_ROLE_FRACTIONS = {"reference": 0.8, "background": 0.1, "questioned": 0.1}
_PLDA_DIMENSION = 384


def get_cost_columns(result: ProcessResult, prefix: str = "Earmark") -> dict[str, object]:
    return {f"{prefix}, s": result.seconds, f"{prefix}, peak MB": result.peak_megabytes}


def measure_growth(rows: list[Row], directory: Path, options: argparse.Namespace) -> None:
    """Add, train and identify on cases of 18 s recordings."""
    programs = {"Earmark": EARMARK} | ({"Baseline": [options.baseline]} if options.baseline else {})
    for count in options.counts:
        with tempfile.TemporaryDirectory(dir=directory) as name:
            sheet = Path(options.audio_directory or name, str(count), "labels.csv").resolve()
            if not sheet.exists():
                new_rows = [
                    *synthesize_recordings(select_role(rows, role), round(fraction * count), 18, sheet.parent / role)
                    for role, fraction in _ROLE_FRACTIONS.items()
                ]
                write_sheet(sheet, new_rows)
            steps = {"`add`": ["add", "--labels", sheet]}
            for recipe in options.recipes:
                steps[f"`train`, `{recipe}`"] = ["train", "--target", "device", "--recipe", recipe, "--name", recipe]
            steps[f"`identify`, `{options.recipes[0]}`"] = ["identify", "--model", options.recipes[0], "--json"]
            for core_count, (title, program) in product(options.cores, programs.items()):
                with tempfile.TemporaryDirectory(dir=directory) as case:
                    run_earmark("new", case, program=program)
                    for step, (command, *arguments) in steps.items():
                        result = run_earmark(command, case, *arguments, core_count=core_count, program=program)
                        key = {"Recordings": count, "Cores": core_count, "Step": step}
                        save_row("growth", key, get_cost_columns(result, title))


def measure_long_recording(rows: list[Row], directory: Path, options: argparse.Namespace) -> None:
    """Add and identify a questioned recording of four hours, and then one of a minute."""
    references = select_role(rows, "reference")
    case = directory / "case"
    run_earmark("new", case)
    run_earmark("add", case, "--labels", write_sheet(directory / "references.csv", references[:200]))
    run_earmark("train", case, "--target", "device", "--name", "m")
    (minute,) = synthesize_recordings(references[200:], 1, 60, directory)
    samples = read_samples(minute)
    with soundfile.SoundFile(directory / "hours.wav", "w", SAMPLE_RATE, 1) as stream:
        for gain in np.linspace(0.5, 1, 240):
            stream.write(gain * samples)
    for title, path in (("Four hours", directory / "hours.wav"), ("One more minute", minute["path"])):
        for command, *arguments in (["add", path], ["identify", "--model", "m", "--json"]):
            result = run_earmark(command, case, *arguments)
            save_row("long-recording", {"Recording": title, "Step": f"`{command}`"}, get_cost_columns(result))


def measure_landmarks(rows: list[Row], directory: Path, options: argparse.Namespace) -> None:
    """Compare exact Gaussian RFDA with its landmark approximation, testing on held-out speakers."""
    references = select_role(rows, "reference")
    test_speakers = sorted({row["speaker"] for row in references})[::3]
    training = [row for row in references if row["speaker"] not in test_speakers]
    training = synthesize_recordings(training, 2 * MAX_EXACT_COUNT, 4, directory / "training")
    tests = [row for row in references if row["speaker"] in test_speakers]
    tests = synthesize_recordings(tests, 2000, 4, directory / "tests")
    embedder = make_pipeline(MFCC(), GSV())
    training_vectors = embedder.fit_transform([read_samples(row) for row in training])
    test_vectors = embedder.transform([read_samples(row) for row in tests])
    for count in (len(training), MAX_EXACT_COUNT):
        model = make_pipeline(KernelRFDA(kernel="gaussian", n_landmarks=count), LinearSVM())
        seconds = time_call(partial(model.fit, training_vectors, [row["device"] for row in training]))
        accuracy = 100 * model.score(test_vectors, [row["device"] for row in tests])
        key = {"Training vectors": len(training), "Basis vectors": count}
        save_row("landmarks", key, {"Training, s": seconds, "Accuracy, %": accuracy})


def solve_original_plda(model: PLDA, count: int) -> np.ndarray:
    """Solve the system in the original formulation's prediction, for one class of `count` vectors."""
    between = model.between_ @ model.between_.T
    within = model.within_ @ model.within_.T + np.diag(model.noise_)
    joint = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
    return np.linalg.solve(joint, np.tile(between, (count, 1)))


def measure_plda(rows: list[Row], directory: Path, options: argparse.Namespace) -> None:
    """Compare scalable PLDA with the original formulation, on two synthetic classes."""
    rng = np.random.default_rng(0)
    tests = rng.standard_normal((1000, _PLDA_DIMENSION))
    for count in (5, 20, 1_000, 100_000):
        labels = np.arange(2 * count) % 2
        vectors = rng.standard_normal((2 * count, _PLDA_DIMENSION)) + labels[:, None]
        model = PLDA()
        values = {
            "Training, s": time_call(partial(model.fit, vectors, labels), 2),
            "Predicting 1,000, s": time_call(partial(model.log_likelihood, tests), 2),
            "Original formulation, one class, s": time_call(partial(solve_original_plda, model, count))
            if count <= 20
            else f"needs {(_PLDA_DIMENSION * count) ** 2 * 8 / 1e9:,.0f} GB",
        }
        save_row("plda", {"Vectors per class": count}, values)


def main() -> None:
    parts = {"long": measure_long_recording, "plda": measure_plda, "landmarks": measure_landmarks}
    parts["growth"] = measure_growth
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path, help=SHEET_HELP)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="default: all")
    parser.add_argument("--counts", nargs="+", type=int, default=[2_000, 20_000])
    parser.add_argument("--cores", nargs="+", type=int, default=[1, 2], help="for `growth`")
    parser.add_argument("--audio-directory", type=Path, help="keep the cases of `growth` here, and reuse them")
    parser.add_argument("--recipes", nargs="+", default=RECIPES)
    parser.add_argument("--baseline", type=Path, help="the `earmark` executable of a release to compare growth with")
    options = parser.parse_args()
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as directory:
            parts[name](read_sheet(options.sheet), Path(directory), options)


if __name__ == "__main__":
    main()
