"""Clustering of whole files: an average-linkage tree, its cut, and a layout in the plane."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import squareform
lazy from scipy.sparse.linalg import eigsh

from forensic_core.arrays import Array, average_rows, l2_normalize

UNASSIGNED = -1

_AMBIGUITY_MARGIN = 0.02


def build_tree(similarities: Array) -> Array:
    """Return SciPy's (N - 1, 4) average-linkage matrix, whose distances are 1 minus the similarities."""
    if len(similarities) < 2:
        return np.zeros((0, 4))
    tree: Array = linkage(squareform(np.maximum(1 - similarities, 0), checks=False), "average")
    return tree


def get_leaf_order(tree: Array) -> Array:
    """Return the rows in the order of the dendrogram's leaves."""
    return np.asarray(leaves_list(tree)) if len(tree) else np.zeros(1, int)


def compute_dendrogram_lines(tree: Array) -> tuple[Array, Array]:
    """Return the similarities and leaf positions, both (N - 1, 4), of the corners of each merge's bracket."""
    leaf_count = len(tree) + 1
    positions = np.r_[np.argsort(get_leaf_order(tree)), np.zeros(len(tree))]
    children = tree[:, :2].astype(int)
    for index, pair in enumerate(children):
        positions[leaf_count + index] = positions[pair].mean()
    heights = np.r_[np.ones(leaf_count), 1 - tree[:, 2]]
    merges = heights[leaf_count:]
    corners = np.column_stack([heights[children[:, 0]], merges, merges, heights[children[:, 1]]])
    return corners, positions[children.repeat(2, axis=1)]


def cut_tree(tree: Array, similarities: Array, threshold: float) -> Array:
    """Return each row's cluster, from 1 in the order of the leaves, or `UNASSIGNED`.

    A file is unassigned if it has no partner, or if it passes `threshold` with another cluster and is about as similar
    to that one as to its own.
    """
    if not len(tree):
        return np.full(len(similarities), UNASSIGNED)
    labels = fcluster(tree, 1 - threshold, "distance") - 1
    rows = np.arange(len(labels))
    sizes = np.bincount(labels)
    means = average_rows(similarities, labels).T  # (files, clusters)
    own = (means[rows, labels] * sizes[labels] - 1) / np.maximum(sizes[labels] - 1, 1)
    means[rows, labels] = -np.inf
    rival = means[:, sizes > 1].max(axis=1, initial=-np.inf)
    is_assigned = (rival < threshold) | (own >= rival + _AMBIGUITY_MARGIN)
    is_assigned &= np.bincount(labels, is_assigned)[labels] > 1
    order = get_leaf_order(tree)
    numbers = np.zeros(len(sizes), int)
    ordered_labels = list(dict.fromkeys(labels[order][is_assigned[order]].tolist()))
    numbers[ordered_labels] = 1 + np.arange(len(ordered_labels))
    return np.where(is_assigned, numbers[labels], UNASSIGNED)


def compute_layout(similarities: Array) -> Array:
    """Return (N, 2) positions by classical multidimensional scaling of the similarities."""
    count = len(similarities)
    centered = similarities - similarities.mean(axis=0)
    centered -= centered.mean(axis=1, keepdims=True)
    padded = np.pad(centered, (0, 2))  # ARPACK needs more than two rows, and a nonzero matrix
    padded[-1, -1] = -1
    eigenvalues, eigenvectors = eigsh(padded, 2, which="LA", rng=0)  # `eigh` is cubic, and holds the GIL
    positions: Array = eigenvectors[:count, ::-1] * np.sqrt(np.maximum(eigenvalues[::-1], 0))
    return positions


def reduce_windows(embeddings: Array, rank: int) -> Array:
    """Return unit rows in the `rank` leading directions of `embeddings` (N, D), where sources outweigh the words."""
    directions = np.linalg.eigh(embeddings.T @ embeddings)[1][:, -rank:]  # SciPy's holds the GIL
    return l2_normalize(embeddings @ directions)
