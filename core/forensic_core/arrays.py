"""Array types and operations that several layers share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

type Array = NDArray[Any]
type Arrays = dict[str, Array]


def subsample_uniformly(rows: Array, max_count: int) -> Array:
    """Return at most `max_count` evenly spaced rows, in order."""
    return rows if len(rows) <= max_count else rows[np.arange(max_count) * len(rows) // max_count]


def l2_normalize(rows: Array) -> Array:
    """Scale each row to unit Euclidean norm. A zero row stays zero."""
    normalized: Array = rows / np.maximum(np.sqrt(np.vecdot(rows, rows).real)[..., None], 1e-12)
    return normalized


def compute_means(rows: Array) -> Array:
    """Return the means along the last axis, in a third of the time of `mean`. The sum is not pairwise."""
    means: Array = np.einsum("...n->...", rows) / rows.shape[-1]
    return means


def smooth_rows(rows: Array, width: int) -> Array:
    """Return the moving average over an odd `width` along each of `rows` (N, B), which are mirrored at their ends.

    It adds sums of 1, 2, 4, ... neighbors, which takes two thirds of the time of SciPy's `uniform_filter1d`.
    """
    margin = width // 2
    if not width % 2 or margin >= rows.shape[1]:
        raise ValueError(f"width must be odd and less than {2 * rows.shape[1]}, got {width}.")
    padded = np.concatenate([rows[:, margin:0:-1], rows, rows[:, -2 : -2 - margin : -1]], axis=1)
    sums = padded.ravel()  # a sum that spans two rows falls in the padding, which is discarded
    totals = sums.copy()
    length = len(sums) - width + 1
    offset = 1
    for bit in range(1, width.bit_length()):
        step = 1 << bit - 1
        sums = sums[:-step] + sums[step:]
        if width >> bit & 1:
            totals[:length] += sums[offset : offset + length]
            offset += 1 << bit
    totals *= 1 / width
    return totals.reshape(padded.shape)[:, : rows.shape[1]]


def take_rows(table: Arrays, indices: Array | slice) -> Arrays:
    """Index the leading axis of every array in `table`."""
    return {name: column[indices] for name, column in table.items()}


def average_rows(rows: Array, group_indices: Array, weights: Array | None = None) -> Array:
    """Return the weighted mean of `rows` for each of the groups 0 to max(`group_indices`), none of them empty."""
    weights = np.ones(len(rows)) if weights is None else weights
    fractions = weights / np.bincount(group_indices, weights)[group_indices]
    averaging = csr_array((fractions.astype(rows.dtype), (group_indices, np.arange(len(rows)))))
    means: Array = averaging @ rows
    return means


def stack_rows(rows: Sequence[Arrays]) -> Arrays:
    """Stack dictionaries with equal keys and shapes into a table with one leading row axis."""
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
