"""The four plots of a finding."""

from collections import Counter

import numpy as np
import pyqtgraph as pg

from forensic_core.case.finding import CandidateResult, Finding
from forensic_core.case.model import Variant
from forensic_core.case.model_card import ModelCard
from forensic_core.text.formatting import shorten_text
from forensic_core.text.ratios import VerbalScale, format_ratio
from forensic_gui.plots.markers import Marker, get_class_color
from forensic_gui.plots.plot import DASH, DOT, SOLID, Plot, create_pen
from forensic_gui.plots.validation import get_ratio_ticks
from forensic_gui.widgets.theme import get_colors

MAX_PLOTTED_CANDIDATES = 8
_MAX_LEGEND_CANDIDATES = 3


def format_candidate_ratio(candidate: CandidateResult) -> str:
    """Return the likelihood ratio, marked if it is capped, or "" if there is none."""
    if candidate.log10_lr is None:
        return ""
    return format_ratio(candidate.log10_lr) + " (capped)" * candidate.bounded


def draw_ranking(plot: Plot, finding: Finding, scale: VerbalScale) -> None:
    """Draw the top candidates' likelihood ratios, or their scores if there are no ratios."""
    colors = get_colors()
    candidates = finding.ranking[:MAX_PLOTTED_CANDIDATES]
    rows = [-index for index in range(len(candidates))]
    if all(candidate.log10_lr is None for candidate in candidates):
        plot.reset_plot("Score (not a measure of strength)", "")
        scores = [candidate.score for candidate in candidates]
        plot.add_curve(scores, rows, pg.mkPen(None), symbol="o", symbolBrush=colors.muted, symbolPen=None)
        margin = 0.1 * np.ptp(scores) or 1
        low = min(scores) - margin
        high = max(scores) + margin
    else:
        plot.reset_plot("Likelihood ratio", "")
        values = [candidate.log10_lr or 0.0 for candidate in candidates]
        low = min(-1, *values) - 0.1
        high = max(1, *values)
        high += 0.45 * (high - low)  # space for the text
        for step in np.log10(scale.steps):
            for position in (-step, step):
                plot.add_line(position, create_pen(colors.border, 1, DOT))
        brushes = [colors.accent if candidate.label == finding.supported else colors.faint for candidate in candidates]
        plot.view_box.addItem(
            pg.BarGraphItem(x0=0, x1=values, y=rows, height=0.56, brushes=brushes, pen=pg.mkPen(None))
        )
        plot.add_line(0, create_pen(colors.muted))
        for row, candidate, value in zip(rows, candidates, values, strict=True):
            text = format_candidate_ratio(candidate) or "no ratio"
            plot.add_text(text, max(0, value), row, colors.foreground, anchor=(-0.05, 0.5))
        plot.set_ticks(plot.x_axis, get_ratio_ticks(low, high))
    plot.set_ticks(plot.y_axis, {row: shorten_text(item.label, 18) for row, item in zip(rows, candidates, strict=True)})
    padding = max(0.6, (4 - len(rows)) / 2)
    plot.set_range((low, high), (rows[-1] - padding, padding))


def draw_spectra(plot: Plot, finding: Finding, card: ModelCard, variant: Variant) -> None:
    """Draw the mean spectra of the recording and the top candidates, each relative to its own mean level.

    With three or more candidates their mean spectrum is subtracted too, which shows their differences.
    """
    plot.reset_plot("Frequency, kHz", "Relative level, dB")
    frequencies = variant.spectrum_frequencies / 1000
    levels = np.vstack([variant.candidate_spectra, finding.spectrum])
    levels = levels - levels.mean(axis=1, keepdims=True)
    if len(card.candidates) > 2:
        levels -= levels[:-1].mean(axis=0)
    indices = [card.candidates.index(candidate.label) for candidate in finding.ranking[:MAX_PLOTTED_CANDIDATES]]
    for index in indices[2:]:
        plot.add_curve(frequencies, levels[index], create_pen(get_colors().border))
    for index, style in zip(indices, (SOLID, DASH), strict=False):
        plot.add_curve(frequencies, levels[index], create_pen(get_class_color(index), 2, style), card.candidates[index])
    plot.add_curve(frequencies, levels[-1], create_pen(get_colors().foreground, 2), "Questioned")
    plotted = levels[[*indices, -1]]
    plot.set_range((frequencies[0], frequencies[-1]), (plotted.min(), plotted.max()), padding=0.04)


def draw_timeline(plot: Plot, finding: Finding, card: ModelCard) -> None:
    """Draw the top candidate's ratio for each segment, the segment's own top candidate, and any source changes."""
    segments = finding.timeline
    if not segments:
        plot.show_placeholder("There are no results by segment.")
        return
    intervals = np.array([(segment.start, segment.stop) for segment in segments])
    top_labels = np.array([segment.best for segment in segments])
    labels = [label for label, _ in Counter(top_labels.tolist()).most_common()]
    has_ratios = any(segment.leader_log10_lr is not None for segment in segments)
    if has_ratios:
        plot.reset_plot("Time", "Likelihood ratio")
        leader_ratios = np.array([segment.leader_log10_lr for segment in segments], float)
        heights = np.array([segment.best_log10_lr for segment in segments], float)
        plot.add_line(0, create_pen(get_colors().faint, 1, DOT), vertical=False)
        color = get_class_color(card.candidates.index(finding.ranking[0].label))
        pen = create_pen(color, 2 if len(segments) < 300 else 1)
        plot.add_curve(intervals.ravel(), leader_ratios.repeat(2), pen, connect="finite")
        y_range = np.nanmin([-1, *leader_ratios]) - 0.2, np.nanmax([1, *heights]) + 0.2
        plot.set_ticks(plot.y_axis, get_ratio_ticks(*y_range))
    else:
        plot.reset_plot("Time", "Ranked first")
        heights = np.array([-labels.index(label) for label in top_labels.tolist()])
        plotted = labels[:MAX_PLOTTED_CANDIDATES]
        plot.set_ticks(plot.y_axis, {-index: shorten_text(label, 14) for index, label in enumerate(plotted)})
        y_range = 0.5 - len(plotted), 0.5
    plot.set_range((0, intervals.max()), y_range)
    for label in labels:
        index = card.candidates.index(label)
        marker = Marker(index, index)
        symbol, outline, fill = marker.get_style()
        is_top = (top_labels == label) & np.isfinite(heights)
        style = {"symbol": symbol, "symbolPen": outline, "symbolBrush": fill, "symbolSize": 8}
        plot.add_curve(intervals[is_top].mean(axis=1), heights[is_top], pg.mkPen(None), "", **style)
        if has_ratios and label in labels[:_MAX_LEGEND_CANDIDATES]:
            plot.add_legend_entry(label, marker.paint)
    for index, time in enumerate(finding.change_times):
        plot.add_curve(
            [time, time], y_range, create_pen(get_colors().danger, 2, DASH), "" if index else "Source change"
        )
