"""Validation plots: the confusion matrix, score distributions, and Tippett and DET plots."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from forensic_core.arrays import Array
from forensic_core.evaluation.validation import Curves
from forensic_core.text.formatting import pluralize, shorten_text
from forensic_core.text.ratios import format_ratio
from forensic_gui.plots.plot import DASH, DOT, SOLID, Plot, create_pen, make_translucent
from forensic_gui.widgets.theme import get_colors, get_heat_color, get_heat_text_color

_MAX_LABELED_CANDIDATES = 14
_DET_TICK_RATES = (0.001, 0.01, 0.05, 0.2, 0.5)
_DENSITY_BIN_COUNT = 160


def get_ratio_ticks(low: float, high: float, max_count: int = 5) -> dict[float, str]:
    """Return ticks at powers of ten for an axis of log10 ratios from `low` to `high`."""
    step = max(1, math.ceil((high - low) / max_count))
    return {power: format_ratio(power) for power in range(math.ceil(low), math.floor(high) + 1) if power % step == 0}


class ConfusionMatrixPlot(Plot):
    """Rows are the true candidates, and columns the top-ranked ones."""

    cell_clicked = Signal(int, int)

    def __init__(self) -> None:
        super().__init__("Confusion matrix")
        self._counts: Array = np.zeros((0, 0))
        self._names: Sequence[str] = ()
        self.view_box.invertY()
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def set_counts(self, counts: Array, names: Sequence[str]) -> None:
        """Draw `counts`. Every nonzero cell has a minimum intensity, so that a single error is visible."""
        self._counts = counts
        self._names = names
        size = len(names)
        self.reset_plot("Ranked first", "True source")
        intensities = np.where(counts, 0.2 + 0.8 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True)), 0.03)
        lookup_table = np.array([get_heat_color(level).getRgb() for level in np.linspace(0, 1, 64)], np.uint8)
        image = pg.ImageItem(intensities.T, levels=(0, 1), lut=lookup_table)
        image.setRect(-0.5, -0.5, size, size)
        self.view_box.addItem(image)
        has_labels = size <= _MAX_LABELED_CANDIDATES
        tick_step = 1 if has_labels else 5 * math.ceil(size / 40)
        numbers = {index: str(index + 1) for index in range(tick_step - 1, size, tick_step)}
        labels = {index: f"{shorten_text(name, 14)}  {index + 1}" for index, name in enumerate(names)}
        self.set_ticks(self.x_axis, numbers)
        self.set_ticks(self.y_axis, labels if has_labels else numbers)
        for row, column in np.argwhere(counts) if has_labels else ():
            self.add_text(str(counts[row, column]), column, row, get_heat_text_color(intensities[row, column]))
        self.set_range((-0.5, size - 0.5), (-0.5, size - 0.5), padding=0)

    @override
    def get_tooltip(self, x: float, y: float) -> str:
        if cell := self._find_cell(x, y):
            true_name, top_name = (self._names[index] for index in cell)
            return f"From {true_name}, with {top_name} ranked first: {pluralize(self._counts[cell], 'trial')}"
        return ""

    @override
    def handle_click(self, x: float, y: float, extend: bool) -> None:
        if cell := self._find_cell(x, y):
            self.cell_clicked.emit(*cell)

    def _find_cell(self, x: float, y: float) -> tuple[int, int] | None:
        cell = round(y), round(x)
        return cell if min(cell) >= 0 and max(cell) < len(self._names) else None


def draw_score_densities(plot: Plot, curves: Curves, score: float | None = None) -> None:
    """Draw the same-source and different-source score densities, each scaled to a peak of 1, and mark `score`."""
    plot.reset_plot("Score", "Relative density")
    first_index = np.argmax((curves.different_source < 0.99) | (curves.same_source < 0.995))
    limits = [curves.thresholds[first_index], curves.thresholds[-1], *([] if score is None else [score])]
    margin = 0.08 * np.ptp(limits) or 1
    edges = np.linspace(min(limits) - margin, max(limits) + margin, _DENSITY_BIN_COUNT + 1)
    centers = (edges[1:] + edges[:-1]) / 2
    for exceedance, color, style, name in _get_curve_styles(curves):
        density = gaussian_filter1d(-np.diff(np.interp(edges, curves.thresholds, exceedance)), 3)
        density /= density.max() or 1
        plot.add_curve(centers, density, create_pen(color, 2, style), name)
        plot.add_curve(centers, density, pg.mkPen(None), fillLevel=0, fillBrush=make_translucent(color, 0.15))
    if score is not None:
        plot.add_curve([score, score], [0, 1.05], create_pen(get_colors().foreground, 2), "Questioned")
    plot.set_ticks(plot.y_axis, {})
    plot.set_range((edges[0], edges[-1]), (0, 1.08), padding=0)


def draw_tippett(plot: Plot, curves: Curves) -> None:
    """Draw the percentages of same-source and different-source ratios above each value."""
    plot.reset_plot("Likelihood ratio", "Proportion above, %")
    low = min(-1, curves.thresholds[0]) - 0.3
    high = max(1, curves.thresholds[-1]) + 0.3
    log_ratios = np.concatenate([[low], curves.thresholds, [high]])
    plot.add_line(0, create_pen(get_colors().faint, 1, DOT))
    for exceedance, color, style, name in _get_curve_styles(curves):
        plot.add_curve(log_ratios, 100 * np.concatenate([[1], exceedance, [0]]), create_pen(color, 2, style), name)
    plot.set_ticks(plot.x_axis, get_ratio_ticks(low, high, 4))
    plot.set_ticks(plot.y_axis, {percentage: str(percentage) for percentage in range(0, 101, 25)})
    plot.set_range((low, high), (0, 100))


def draw_det(plot: Plot, curves: Curves) -> None:
    """Draw the miss rate against the false alarm rate, on normal-deviate axes."""
    plot.reset_plot("False alarms, %", "Misses, %")
    min_rate = _DET_TICK_RATES[0] / 2
    limits = float(ndtri(min_rate)), float(ndtri(0.6))
    plot.add_curve(limits, limits, create_pen(get_colors().faint, 1, DOT))
    x, y = (ndtri(np.clip(rates, min_rate, 0.999)) for rates in (curves.different_source, 1 - curves.same_source))
    plot.add_curve(x, y, create_pen(get_colors().classes[0], 2))
    for axis in (plot.x_axis, plot.y_axis):
        plot.set_ticks(axis, {float(ndtri(rate)): f"{100 * rate:g}" for rate in _DET_TICK_RATES})
    plot.set_range(limits, limits)


def _get_curve_styles(curves: Curves) -> list[tuple[Array, str, Qt.PenStyle, str]]:
    colors = get_colors().classes
    return [
        (curves.same_source, colors[0], SOLID, "Same source"),
        (curves.different_source, colors[5], DASH, "Different source"),
    ]
