"""Similarities between files that do not depend on their length, nor on what many of their sources share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster

from forensic_core.arrays import Array, l2_normalize
from forensic_core.models.clustering import build_tree
from forensic_core.models.embedder import Stream
from forensic_core.progress import raise_if_cancelled

_MIN_RELIABILITY = 0.2  # of a mean embedding; a lower estimate is mostly noise, and would inflate every similarity
_MAX_CLUSTER_WEIGHT = 8  # files; a larger cluster counts as this many, so that one source is not taken as shared
_MIN_VARIANCE_LIMIT = 1.8  # in files; a lower limit would remove most of what one source's files share
_COUNTING_FACTOR = 1.15  # of the threshold, so that sources which share much are still counted
_SOURCE_COUNTS = (3, 15)  # from the first, the set starts to show what its sources share; from the second, fully


@dataclass(frozen=True, kw_only=True)
class FileEmbedding:
    """The mean of one file's segment embeddings."""

    mean: Array  # (D,)
    noise: Array  # (streams,) the expected squared error of each stream's part of `mean`


def summarize_segments(embeddings: Array, streams: Sequence[Stream]) -> FileEmbedding:
    """Summarize the segment `embeddings` (N >= 2, D) of one file."""
    variances = embeddings.var(axis=0, ddof=1) / len(embeddings)
    return FileEmbedding(
        mean=embeddings.mean(axis=0), noise=np.array([variances[item.start : item.stop].sum() for item in streams])
    )


def compute_similarities(
    files: Sequence[FileEmbedding], streams: Sequence[Stream], thresholds: tuple[float, float]
) -> tuple[Array, float]:
    """Return the (N, N) similarities, at most 1, and the threshold for average linkage.

    `thresholds` are those for plain and for compensated cosines. The two are blended by the number of sources in a
    first clustering: files of one source share everything, so compensation would leave only noise.
    """
    if len(files) < 2:
        return np.ones((len(files), len(files))), thresholds[0]
    means = np.array([file.mean for file in files], np.float32)
    noise = np.array([file.noise for file in files], np.float32)
    similarities = _compute_cosines(means, noise.sum(axis=1))
    tree = build_tree(similarities)
    sizes = _get_cluster_sizes(tree, thresholds[0])
    source_count = len(files) / _get_cluster_sizes(tree, _COUNTING_FACTOR * thresholds[0]).mean()
    weights = np.minimum(1, _MAX_CLUSTER_WEIGHT / sizes, dtype=np.float32)
    blend = float(np.interp(source_count, _SOURCE_COUNTS, (0, 1)))
    if blend:
        similarities *= 1 - blend
        total_weight = sum(stream.weight for stream in streams if stream.projections)
        for stream, stream_noise in zip(streams, noise.T, strict=True):
            if stream.projections:
                raise_if_cancelled()
                compensated = _remove_shared_directions(means[:, stream.start : stream.stop], weights)
                similarities += blend * stream.weight / total_weight * _compute_cosines(compensated, stream_noise)
    np.fill_diagonal(similarities, 1)
    return np.minimum(similarities, 1), round(thresholds[0] + blend * (thresholds[1] - thresholds[0]), 2)


def _get_cluster_sizes(tree: Array, threshold: float) -> Array:
    """Return the size of each file's cluster."""
    labels = fcluster(tree, 1 - threshold, "distance")
    return np.asarray(np.bincount(labels)[labels])


def _compute_cosines(means: Array, noise: Array) -> Array:
    """Correct for attenuation (Spearman, 1904), so that one source has about 1 however short its files are."""
    power = np.square(means).sum(axis=1)
    rows = means / np.sqrt(np.maximum(power - noise, _MIN_RELIABILITY * power + 1e-12))[:, None]
    cosines: Array = np.clip(rows @ rows.T, -1, 1)
    return cosines


def _remove_shared_directions(means: Array, weights: Array) -> Array:
    """Center `means` (N, D), and limit each principal component to the largest variance of independent rows.

    That limit is the upper edge of the distribution of Marchenko and Pastur (1967). Above it lies what several sources
    share, such as a phone model, a codec or a room.
    """
    centered = means - weights @ means / weights.sum()
    rows = l2_normalize(centered) * np.sqrt(weights)[:, None]
    limit = max((1 + np.sqrt(weights.sum() / means.shape[1])) ** 2, _MIN_VARIANCE_LIMIT)
    is_wide = len(rows) < rows.shape[1]  # the Gram matrix is then smaller, and has the same nonzero eigenvalues
    variances, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)  # SciPy's holds the GIL
    vectors = vectors[:, variances > limit]
    variances = variances[variances > limit]
    directions = rows.T @ vectors / np.sqrt(variances) if is_wide else vectors
    return np.asarray(centered - (centered @ directions * (1 - np.sqrt(limit / variances))) @ directions.T, np.float32)
