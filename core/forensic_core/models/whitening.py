"""Within-class covariance normalization (WCCN) of one stream, from built-in statistics and a case's residuals.

Shapes: N rows, each with C curves of B bins. Residuals are rows minus the mean of their source.
"""

from functools import cache

import msgspec
import numpy as np
from scipy.fft import dct
from scipy.linalg import cholesky, solve_triangular, toeplitz
from scipy.ndimage import uniform_filter1d

from forensic_core.arrays import Array, subsample_uniformly

_QUEFRENCY_FRACTION = 11 / 16  # of the cepstrum of 32 ms frames: 11 ms, beyond which a device has no response
_FREQUENCY_TAPER = (0.3, 70)  # the fraction of a covariance that is kept at any distance, and the decay in bins
_QUEFRENCY_TAPER = (0.3, 20)
_LIFTER_ORDER = 6
_COMPRESSION_WIDTH = 5  # cepstral coefficients
_SATURATION = 1.5  # standard deviations
_RIDGE = 0.02
_MAX_RESIDUAL_COUNT = 300  # in a low-rank fit
_RANK = 120


class Projection(msgspec.Struct, frozen=True, kw_only=True, tag="projection"):
    """A linear map of the bins from `start` to `stop` of every curve, followed by a compression of outliers."""

    start: int
    stop: int
    matrix: Array  # (C (stop - start), D)
    lifter: Array | None = None  # (D,) gains, if the outputs are cepstral coefficients

    @property
    def dimension(self) -> int:
        """The number of outputs."""
        return int(self.matrix.shape[1])

    def transform(self, rows: Array) -> Array:
        """Map centered `rows` (N, C, B) to (N, D)."""
        whitened: Array = rows[..., self.start : self.stop].reshape(len(rows), len(self.matrix)) @ self.matrix
        # A strong tone is a peak at one frequency, and a reflection at one quefrency. Neither may dominate the score.
        if self.lifter is None:
            return np.asarray(np.tanh(whitened / _SATURATION))
        return np.asarray(whitened * self.lifter / np.sqrt(1 + uniform_filter1d(whitened**2, _COMPRESSION_WIDTH)))


class LowRankProjection(msgspec.Struct, frozen=True, kw_only=True, tag="low-rank-projection"):
    """The map I - `basis` `basis`.T, which attenuates a few directions."""

    basis: Array  # (C B, rank)

    @property
    def dimension(self) -> int:
        """The number of outputs."""
        return len(self.basis)

    def transform(self, rows: Array) -> Array:
        """Map centered `rows` (N, C, B) to (N, C B)."""
        vectors = rows.reshape(len(rows), self.dimension)
        return np.asarray(vectors - vectors @ self.basis @ self.basis.T)


def compute_covariance(residuals: Array) -> Array:
    """Return the covariance (C B, C B) of `residuals` (N, C, B), or zeros if N is 0."""
    vectors = residuals.reshape(len(residuals), residuals.shape[1] * residuals.shape[2])
    return np.asarray(vectors.T @ vectors / max(len(vectors), 1))


def fit_block_projection(covariance: Array, *, start: int, stop: int) -> Projection:
    """Whiten `covariance` with a ridge."""
    identity = np.eye(len(covariance), dtype=np.float32)
    factor = cholesky(covariance + _RIDGE * covariance.diagonal().mean() * identity, lower=True)
    return Projection(start=start, stop=stop, matrix=solve_triangular(factor, identity, lower=True).T.copy())


def fit_cepstral_projection(covariance: Array, *, start: int, stop: int, cutoff_ms: float) -> Projection:
    """Whiten the low quefrencies of spectra from 32 ms frames, and attenuate those above `cutoff_ms`.

    `covariance` is tapered by distance in frequency and in quefrency, because a few hundred voices cannot determine it
    in full. The whitening is symmetric (ZCA), so that each output keeps its quefrency.
    """
    bin_count = stop - start
    curve_count = len(covariance) // bin_count
    basis = get_cepstral_basis(bin_count)
    blocks = covariance.reshape(curve_count, bin_count, curve_count, bin_count).swapaxes(1, 2)
    blocks = basis.T @ (blocks * _get_taper(bin_count, *_FREQUENCY_TAPER)) @ basis
    blocks *= _get_taper(basis.shape[1], *_QUEFRENCY_TAPER)
    cepstral = blocks.swapaxes(1, 2).reshape(curve_count * basis.shape[1], -1)
    scales = cepstral.diagonal() ** -0.5
    eigenvalues, eigenvectors = np.linalg.eigh(cepstral * scales * scales[:, None])  # SciPy's holds the GIL
    whitening = scales[:, None] * eigenvectors / np.sqrt(eigenvalues + _RIDGE) @ eigenvectors.T
    matrix = (basis @ whitening.reshape(curve_count, basis.shape[1], -1)).reshape(len(covariance), -1)
    lifter = (1 + (get_quefrencies(bin_count) / cutoff_ms) ** _LIFTER_ORDER) ** -0.5
    return Projection(start=start, stop=stop, matrix=matrix, lifter=np.tile(lifter, curve_count).astype(np.float32))


def fit_low_rank_projection(factors: Array, variance: float, residuals: Array, weight: float) -> LowRankProjection:
    """Whiten `variance` I + (1 - `weight`) `factors`.T `factors` + `weight` times the covariance of `residuals`."""
    vectors = subsample_uniformly(residuals, _MAX_RESIDUAL_COUNT).reshape(-1, factors.shape[1])
    stacked = np.vstack([factors * (1 - weight) ** 0.5, vectors * (weight / max(len(vectors), 1)) ** 0.5])
    components = compute_principal_factors(stacked, _RANK)
    eigenvalues = np.maximum(np.square(components).sum(axis=1), 1e-12)
    return LowRankProjection(basis=components.T * np.sqrt((1 - (1 + eigenvalues / variance) ** -0.5) / eigenvalues))


def compute_principal_factors(rows: Array, rank: int) -> Array:
    """Return at most `rank` orthogonal rows F for which F.T F best approximates `rows`.T `rows`."""
    return np.asarray(np.linalg.eigh(rows @ rows.T)[1][:, -rank:].T @ rows)


@cache
def get_cepstral_basis(bin_count: int) -> Array:
    """Return the DCT basis (`bin_count`, Q) of the quefrencies that a device affects, without the gain term."""
    basis: Array = dct(np.eye(bin_count, dtype=np.float32), norm="ortho")
    return basis[:, 1 : 1 + int(_QUEFRENCY_FRACTION * bin_count)]


def get_quefrencies(bin_count: int) -> Array:
    """Return the quefrency in ms of each column of `get_cepstral_basis`."""
    quefrencies: Array = np.arange(1, 1 + get_cepstral_basis(bin_count).shape[1]) * 16 / bin_count
    return quefrencies


def _get_taper(size: int, floor: float, decay: float) -> Array:
    return np.asarray(toeplitz(floor + (1 - floor) * np.exp(-np.arange(size) / decay)), np.float32)
