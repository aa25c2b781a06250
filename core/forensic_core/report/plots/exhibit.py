"""An exhibit's score plot, spectrogram and timeline."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MultipleLocator

from forensic_core.case.case import Case
from forensic_core.case.finding import Finding
from forensic_core.case.recording import Exclusion, Recording
from forensic_core.case.schema import compute_digest
from forensic_core.evaluation.validation import Curves
from forensic_core.pipeline.playback import DecodedAudio, Spectrogram
from forensic_core.progress import Progress
from forensic_core.report.context import MAX_DETAILED_EXHIBITS
from forensic_core.report.drawing import FIGURE_WIDTH, format_label, get_marker_style
from forensic_core.report.plots.axes import DIFFERENT_SOURCE_COLOR, SAME_SOURCE_COLOR, set_ratio_ticks

_SPECTROGRAM_SHAPE = (600, 160)  # columns, rows
_DYNAMIC_RANGE = 70  # dB
_BANDWIDTH_MARGIN = 1.15  # the frequency axis extends this far beyond the occupied band
_HISTOGRAM_BIN_COUNT = 36
_MAX_RIVAL_COUNT = 5  # in the timeline's legend
_MAX_SECONDS_AXIS = 600  # longer recordings have a time axis in minutes

# The preview is drawn again after each edit, and decoding a long exhibit takes seconds.
_spectrogram_caches: WeakKeyDictionary[Case, dict[str, Spectrogram]] = WeakKeyDictionary()


def get_spectrogram(case: Case, recording: Recording, progress: Progress) -> Spectrogram:
    """Return the spectrogram of the whole channel, over its occupied band."""
    cache = _spectrogram_caches.setdefault(case, {})
    if (key := compute_digest(recording.audio_identity)) in cache:
        return cache[key]
    audio = DecodedAudio(case, recording, progress)
    max_frequency = min(audio.sample_rate / 2, max(4000, _BANDWIDTH_MARGIN * recording.quality.bandwidth))
    spectrogram = audio.compute_spectrogram(
        0, audio.duration, _SPECTROGRAM_SHAPE, frequency_range=(0, max_frequency), progress=progress
    )
    if len(cache) < MAX_DETAILED_EXHIBITS:
        cache[key] = spectrogram
    return spectrogram


def plot_exhibit(panels: Sequence[Callable[[Axes], None]], figure: Figure) -> None:
    """Draw one or two `panels` side by side."""
    figure.set_size_inches(FIGURE_WIDTH, 1.7 if len(panels) > 1 else 1.45)
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        panel(axes)


def plot_scores(curves: Curves, finding: Finding, axes: Axes) -> None:
    """Draw the densities of the validation's scores, and the exhibit's score for its top-ranked candidate."""
    best = finding.ranking[0]
    lower = min(curves.thresholds[0], best.score)
    upper = max(curves.thresholds[-1], best.score)
    margin = 0.04 * (upper - lower) or 1
    edges = np.linspace(lower - margin, upper + margin, _HISTOGRAM_BIN_COUNT + 1)
    for exceedance, color, linestyle, label in (
        (curves.different_source, DIFFERENT_SOURCE_COLOR, "--", "Different source"),
        (curves.same_source, SAME_SOURCE_COLOR, "-", "Same source"),
    ):
        density = -np.diff(np.interp(edges, curves.thresholds, exceedance, left=1, right=0)) / np.diff(edges)
        axes.stairs(
            density, edges, fill=True, facecolor=(color, 0.25), edgecolor=color, lw=0.8, ls=linestyle, label=label
        )
    axes.axvline(best.score, color="black", lw=1.6, label="This exhibit")
    axes.set(xlabel=f"Score for {format_label(best.label)}", ylabel="Density", yticks=[], xlim=edges[[0, -1]])
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderaxespad=0, columnspacing=1, handlelength=1.4
    )


def plot_spectrogram(
    load: Callable[[], Spectrogram], exclusions: Sequence[Exclusion], change_times: Sequence[float], axes: Axes
) -> None:
    """Draw the spectrogram that `load` returns, with a color bar. Darker is louder."""
    spectrogram = load()
    scale, unit = _get_time_unit(spectrogram.stop)
    peak = float(np.ceil(spectrogram.levels.max()))
    extent = (0, spectrogram.stop / scale, spectrogram.low_frequency / 1000, spectrogram.high_frequency / 1000)
    image = axes.imshow(
        spectrogram.levels.T,
        origin="lower",
        aspect="auto",
        extent=extent,
        cmap="gray_r",
        interpolation="none",
        vmin=peak - _DYNAMIC_RANGE,
        vmax=peak,
    )
    for item in exclusions:
        axes.axvspan(
            item.start / scale, item.stop / scale, fill=False, hatch="///", color=DIFFERENT_SOURCE_COLOR, lw=0.6
        )
    for time in change_times:
        axes.axvline(time / scale, color=DIFFERENT_SOURCE_COLOR, ls="--")
    axes.set(xlabel=f"Time, {unit}", ylabel="Frequency, kHz", xlim=extent[:2])
    # Automatic ticks depend on the axes' size, so they would change after the layout has reserved their space.
    axes.locator_params(axis="y", nbins=5, integer=True)
    axes.figure.colorbar(image, cax=axes.inset_axes((1.015, 0, 0.02, 1)), label="dBFS", ticks=MultipleLocator(20))


def plot_timeline(finding: Finding, candidates: Sequence[str], figure: Figure) -> None:
    """Draw each segment's ratio for the top-ranked candidate, and for any rival that ranks first in it.

    The legend omits the candidates' numbers, which would read as ranks beside the ranking table.
    """
    axes = figure.subplots()
    leader = finding.ranking[0].label
    scale, unit = _get_time_unit(finding.timeline[-1].stop)
    segments = [segment for segment in finding.timeline if segment.leader_log10_lr is not None]
    times = np.array([(segment.start, segment.stop, np.nan) for segment in segments]) / scale
    log10_lrs = np.array([segment.leader_log10_lr for segment in segments], dtype=float)
    label = format_label(leader)
    axes.plot(times.ravel(), log10_lrs.repeat(3), color="black", lw=1.8, label=label)
    rival_points: dict[str, list[tuple[float, float]]] = {}
    for segment in finding.timeline:
        if segment.best != leader and segment.best_log10_lr is not None:
            point = (segment.start + segment.stop) / 2 / scale, segment.best_log10_lr
            rival_points.setdefault(segment.best, []).append(point)
    for order, (rival, points) in enumerate(rival_points.items()):
        index = candidates.index(rival)
        x, y = np.transpose(points)
        label = f"{format_label(rival)}, where it ranks first" if order < _MAX_RIVAL_COUNT else ""
        axes.plot(x, y, ls="", ms=4, label=label, **get_marker_style(index))
        log10_lrs = np.append(log10_lrs, y)
    axes.axhline(0, color="0.4", lw=0.6)
    axes.set(xlabel=f"Time, {unit}", ylabel="Likelihood ratio", xlim=(0, finding.timeline[-1].stop / scale))
    set_ratio_ticks(axes.yaxis, log10_lrs.min(), log10_lrs.max())
    axes.grid(axis="y")
    if rival_points:
        figure.legend(loc="outside upper center", ncols=3)
    figure.set_size_inches(FIGURE_WIDTH, 1.7 if rival_points else 1.35)


def _get_time_unit(duration: float) -> tuple[int, str]:
    """Return the seconds per unit and the unit's symbol."""
    return (60, "min") if duration > _MAX_SECONDS_AXIS else (1, "s")
