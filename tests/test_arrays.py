"""The fast array operations agree with NumPy's and SciPy's."""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from forensic_core.arrays import compute_means, smooth_rows


@pytest.mark.parametrize("width", [1, 3, 5, 11, 19, 27, 31, 77])
@pytest.mark.parametrize("shape", [(1, 54), (7, 240)])
def test_smooth_rows_equals_uniform_filter(shape, width):
    rows = np.random.default_rng(width).normal(-10, 5, shape).astype(np.float32)
    smoothed = smooth_rows(rows, width)
    assert smoothed.dtype == np.float32
    np.testing.assert_allclose(smoothed, uniform_filter1d(rows, width, axis=1, mode="mirror"), atol=1e-5)


@pytest.mark.parametrize("width", [4, 21])
def test_smooth_rows_refuses_an_even_or_excessive_width(width):
    with pytest.raises(ValueError, match=f"got {width}"):
        smooth_rows(np.ones((2, 10)), width)


def test_compute_means_keeps_the_dtype():
    rows = np.random.default_rng(0).normal(size=(2, 3, 960)).astype(np.float32)
    assert compute_means(rows).dtype == np.float32
    np.testing.assert_allclose(compute_means(rows), rows.mean(axis=-1), atol=1e-6)
