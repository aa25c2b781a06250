"""The universal background model (UBM) and its supervectors (Jiang and Leung, 2017, section II.B).

Equation numbers refer to that paper. Shapes: M components, D coefficients, T frames, R recordings.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from forensic_core.arrays import Array, subsample_uniformly
from forensic_core.concurrency import iter_batches, parallel_map
from forensic_core.progress import Progress, no_progress

FRAMES_PER_COMPONENT = 1600
"""Training frames for each component. More frames change the identification error less than another subsample does."""

_BATCH_SIZE = 3200  # frames whose posteriors fit in the L2 cache; a power of two would cause cache aliasing
_TASK_SIZE = 8 * _BATCH_SIZE  # frames for each thread's task; fixed, so that sums do not depend on the thread count
_SPLIT_OFFSET = 0.2  # in standard deviations, for each half of a split component
_RELATIVE_VARIANCE_FLOOR = 1e-3  # as a fraction of the variance of all frames
_MIN_VARIANCE = 1e-10
_MIN_LOG_POSTERIOR = -50  # avoids subnormal numbers, whose arithmetic is slow


class UBM(DensityMixin, BaseEstimator):
    """A Gaussian mixture with diagonal covariances, trained by binary splitting and EM.

    Parameters
    ----------
    n_components : int, default=32
        Number of mixture components, M.
    n_iter : int, default=10
        Number of EM passes after each split.

    Attributes
    ----------
    weights_ : ndarray of shape (M,)
        Mixture weights.
    means_, variances_ : ndarray of shape (M, D)
        Mean and variance of each component.
    variance_floor_ : ndarray of shape (D,)
        Lower bound on `variances_`.
    history_ : list of float
        Mean log-likelihood of the training frames before each EM pass.
    """

    def __init__(self, n_components: int = 32, *, n_iter: int = 10) -> None:
        self.n_components = n_components
        self.n_iter = n_iter

    def fit(self, X: Any, y: Any = None, *, progress: Progress = no_progress) -> Self:
        """Train on all the frames `X` (T, D)."""
        if self.n_components < 1:
            raise ValueError(f"n_components must be at least 1, got {self.n_components!r}.")
        frames = validate_data(self, X, dtype=[np.float64, np.float32], order="F", ensure_min_samples=2)
        self.weights_ = np.ones(1)
        self.means_ = frames.mean(axis=0, dtype=np.float64)[None]
        self.variances_ = np.ones_like(self.means_)
        self.variance_floor_ = np.full(frames.shape[1], _MIN_VARIANCE)
        self.step(frames)
        self.variance_floor_ = np.maximum(self.variance_floor_, _RELATIVE_VARIANCE_FLOOR * self.variances_[0])
        self.history_: list[float] = []
        pass_count = self.n_iter * int(self.n_components - 1).bit_length()
        while len(self.weights_) < self.n_components:
            self._split_components()
            for _ in range(self.n_iter):
                progress("Training the background model", len(self.history_), pass_count)
                self.history_.append(self.step(frames))
        return self

    def step(self, frames: Array) -> float:
        """Run one EM pass over `frames` (T, D), and return their mean log-likelihood before the update."""
        tasks = [frames[batch] for batch in iter_batches(len(frames), _TASK_SIZE)]
        results = list(parallel_map(partial(_accumulate_moments, self._compute_coefficients()), tasks))
        moments = np.sum([task_moments for task_moments, _ in results], axis=0)
        counts = np.maximum(moments[:, :1], 1e-30)
        means, mean_squares = np.hsplit(moments[:, 1:] / counts, 2)
        self.weights_ = counts[:, 0] / counts.sum()
        self.means_ = means
        self.variances_ = np.maximum(mean_squares - means**2, self.variance_floor_)
        return sum(log_likelihood for _, log_likelihood in results) / len(frames)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-likelihood of the frames `X` (T, D)."""
        check_is_fitted(self)
        frames = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return _accumulate_moments(self._compute_coefficients(), frames)[1] / len(frames)

    def statistics(self, frames: Array) -> Array:
        """Return the Baum-Welch statistics (M, 1 + D) of `frames` (T, D), which are additive over frames.

        Column 0 is the count n of equation 2. The others are the centered sums n (E - mu), with E from equation 3.
        """
        moments = _accumulate_moments(self._compute_coefficients(), frames)[0][:, : 1 + frames.shape[1]]
        moments[:, 1:] -= moments[:, :1] * self.means_
        return moments.astype(frames.dtype)

    def supervectors(self, statistics: Array | Sequence[Array], relevance: float) -> Array:
        """Convert `statistics` (R, M, 1 + D) to supervectors (R, M D) by the MAP adaptation of equation 4."""
        stacked = np.asarray(statistics)
        adapted: Array = self.means_ + stacked[:, :, 1:] / (stacked[:, :, :1] + relevance)
        return adapted.reshape(len(stacked), -1)

    def _split_components(self) -> None:
        """Split every component, or those with the largest weights if that would exceed `n_components`."""
        indices = np.argsort(-self.weights_, kind="stable")[: self.n_components - len(self.weights_)]
        offsets = _SPLIT_OFFSET * np.sqrt(self.variances_[indices])
        self.weights_[indices] /= 2
        self.means_[indices] -= offsets
        self.weights_ = np.concatenate([self.weights_, self.weights_[indices]])
        self.means_ = np.concatenate([self.means_, self.means_[indices] + 2 * offsets])
        self.variances_ = np.concatenate([self.variances_, self.variances_[indices]])

    def _compute_coefficients(self) -> Array:
        """Return the (M, 1 + 2D) matrix whose product with [1, z, z^2] is the log of equation 1's numerator."""
        constants = np.log(2 * np.pi * self.variances_) + self.means_**2 / self.variances_
        intercepts = np.log(self.weights_) - constants.sum(axis=1) / 2
        return np.column_stack([intercepts, self.means_ / self.variances_, -0.5 / self.variances_])


def pool_frames(recordings: Sequence[Array], max_count: int = 32 * FRAMES_PER_COMPONENT) -> Array:
    """Return at most `max_count` evenly spaced frames of all `recordings`, without concatenating them first."""
    stride = max(1, sum(map(len, recordings)) // max_count)
    starts = np.cumsum([0, *map(len, recordings[:-1])])
    strided = [frames[-start % stride :: stride] for frames, start in zip(recordings, starts, strict=True)]
    return subsample_uniformly(np.concatenate(strided), max_count)


def _accumulate_moments(coefficients: Array, frames: Array) -> tuple[Array, float]:
    """Return each component's posterior-weighted sum of [1, z, z^2] (M, 1 + 2D), and the total log-likelihood."""
    dimension = frames.shape[1]
    moments = np.zeros(coefficients.shape)
    log_likelihood = 0.0
    coefficients = coefficients.astype(frames.dtype)
    buffer = np.empty((1 + 2 * dimension, min(_BATCH_SIZE, len(frames))), frames.dtype)
    buffer[0] = 1
    for batch in iter_batches(len(frames), _BATCH_SIZE):
        columns = frames[batch].T
        powers = buffer[:, : columns.shape[1]]
        powers[1 : 1 + dimension] = columns
        np.square(powers[1 : 1 + dimension], out=powers[1 + dimension :])
        posteriors = coefficients @ powers
        maxima = posteriors.max(axis=0)
        posteriors -= maxima
        np.exp(posteriors.clip(_MIN_LOG_POSTERIOR, 0, out=posteriors), out=posteriors)
        sums = posteriors.sum(axis=0)
        posteriors *= 1 / sums
        moments += posteriors @ powers.T
        log_likelihood += float((maxima + np.log(sums)).sum(dtype=np.float64))
    return moments, log_likelihood
