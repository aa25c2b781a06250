"""File similarities and the cut of their tree, on simulated embeddings."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from forensic_core.models.clustering import UNASSIGNED, build_tree, compute_layout, cut_tree
from forensic_core.models.embedder import Stream
from forensic_core.models.source_similarity import compute_similarities, summarize_segments

DIMENSION = 400
STREAMS = [Stream(name="spectrum", weight=1, start=0, stop=DIMENSION, mean=np.zeros(0), projections=(None,))]


def simulate_files(source_count, file_count, shared_variance, segment_count):
    rng = np.random.default_rng(0)
    sources = rng.standard_normal((source_count, DIMENSION)) + rng.normal(0, shared_variance**0.5, DIMENSION)
    return [
        summarize_segments(rng.normal(source, 2, (segment_count, DIMENSION)), STREAMS)
        for source in sources.repeat(file_count, axis=0)
    ]


@pytest.mark.parametrize("segment_count", [3, 30])
def test_similarity_does_not_depend_on_length(segment_count):
    similarities, _ = compute_similarities(simulate_files(2, 2, 0, segment_count), STREAMS, (0.66, 0.33))
    assert similarities[0, 1:] == pytest.approx([1, 0, 0], abs=0.2)


def test_sources_that_share_more_than_the_plain_threshold_are_separated():
    similarities, threshold = compute_similarities(simulate_files(20, 3, 2.3, 20), STREAMS, (0.66, 0.33))
    clusters = cut_tree(build_tree(similarities), similarities, threshold).reshape(20, 3)
    assert (clusters == clusters[:, :1]).all()
    assert sorted(clusters[:, 0]) == list(range(1, 21))


def test_file_between_two_clusters_is_unassigned():
    similarities = np.full((5, 5), 0.8)
    similarities[:4, :4] = np.kron(np.eye(2), np.ones((2, 2)))
    np.fill_diagonal(similarities, 1)
    clusters = cut_tree(build_tree(similarities), similarities, 0.6)
    assert clusters[4] == UNASSIGNED
    assert sorted(clusters[:4]) == [1, 1, 2, 2]


@pytest.mark.parametrize("count", [1, 2, 3, 40])
@pytest.mark.parametrize("scale", [0, 1])
def test_layout_recovers_the_distances_of_points_in_a_plane(count, scale):
    points = scale * np.random.default_rng(0).standard_normal((count, 2))
    positions = compute_layout(points @ points.T)
    assert positions.shape == (count, 2)
    np.testing.assert_allclose(pdist(positions), pdist(points), atol=1e-5)
