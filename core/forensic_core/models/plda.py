"""Probabilistic linear discriminant analysis (PLDA), for classes of any sizes.

Equation numbers refer to Jiang and Leung, "The Scalable Version of Probabilistic Linear Discriminant Analysis and Its
Potential as a Classifier for Audio Signal Classification". The model is x = mu + F h + G w + noise. Training uses only
each class's count and sum and one scatter matrix, so the cost of an EM pass does not depend on the class sizes.

Shapes: N rows, K classes, D dimensions, R columns of F.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from forensic_core.arrays import Array
from forensic_core.models.scatter import compute_class_means, compute_scatter_matrices, encode_classes
from forensic_core.progress import Progress, no_progress

_RELATIVE_NOISE_FLOOR = 1e-6  # a fraction of the mean variance; without a floor, Sigma tends to zero when D > N


@dataclass(frozen=True, kw_only=True)
class SufficientStatistics:
    """The statistics of the training vectors, centered on their mean, that EM needs."""

    counts: Array  # (K,)
    sums: Array  # (K, D)
    scatter: Array  # (D, D)


class PLDA(ClassifierMixin, TransformerMixin, BaseEstimator):
    """A PLDA classifier, initialized from the scatter matrices and trained by EM.

    Parameters
    ----------
    n_iter : int, default=1
        Number of EM passes.

    Attributes
    ----------
    classes_, counts_ : ndarray of shape (K,)
        Sorted class labels, and the number of training vectors of each.
    mean_ : ndarray of shape (D,)
        The mean, mu.
    between_ : ndarray of shape (D, R)
        The between-class loadings, F.
    within_ : ndarray of shape (D, at most D)
        The within-class loadings, G.
    noise_ : ndarray of shape (D,)
        The diagonal of the noise covariance, Sigma.
    axes_ : ndarray of shape (D, R)
        The projection under which GG' + Sigma is the identity and FF' is diagonal.
    gains_ : ndarray of shape (R,)
        That diagonal, in descending order.
    totals_ : ndarray of shape (K, R)
        Sum of each class's projected training vectors.
    history_ : list of float
        Log-likelihood of the training vectors after initialization and after each pass.
    """

    noise_: Array

    def __init__(self, n_iter: int = 1) -> None:
        self.n_iter = n_iter

    def fit(self, X: Any, y: Any, *, progress: Progress = no_progress) -> Self:
        """Train on vectors `X` (N, D) with class labels `y`, by equations 13 to 15 and 21 to 23."""
        if self.n_iter < 0:
            raise ValueError(f"n_iter must be non-negative, got {self.n_iter!r}.")
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, class_indices = encode_classes(y)
        with _get_scipy_blas_controller().limit(limits=1):
            statistics, initial_covariance = self._initialize(X, class_indices)
            noise_floor = max(_RELATIVE_NOISE_FLOOR * self.noise_.mean(), 1e-12)
            self.history_: list[float] = []
            for iteration in range(self.n_iter + 1):
                progress("Training PLDA", iteration, self.n_iter)
                self.noise_ = np.maximum(self.noise_, noise_floor)
                precision, log_determinant = self._compute_precision(None if iteration else initial_covariance)
                self._diagonalize_covariances(statistics, precision)
                self.history_.append(self._compute_log_evidence(statistics, precision, log_determinant))
                if iteration < self.n_iter:
                    self._update_parameters(statistics, *self.expect(statistics, precision))
        return self

    def expect(self, statistics: SufficientStatistics, precision: Array) -> tuple[Array, Array]:
        """Run the E-step (equations 21 to 23), given `precision`, the inverse of GG' + Sigma.

        Return the sums over all vectors of (x - mu) E[z]' and of E[zz'], where z = [h, w].
        """
        F = self.between_
        G = self.within_
        counts = statistics.counts[:, None]
        weighted = precision @ F  # Sigma^-1 (F - G A)
        gains, rotation = np.linalg.eigh(F.T @ weighted)  # diagonalizes the M of every class at once
        variances = 1 / (1 + counts * gains)
        h = (statistics.sums @ weighted @ rotation * variances) @ rotation.T
        hh = rotation * (counts * variances).sum(axis=0) @ rotation.T + h.T @ (counts * h)
        to_w = precision @ G  # (L^-1 G' Sigma^-1)', so that L^-1 = I - to_w' G
        A = to_w.T @ F
        xh = statistics.sums.T @ h
        xw = statistics.scatter @ to_w
        xw -= xh @ A.T
        hw = xh.T @ to_w - hh @ A.T
        ww = to_w.T @ (xw - counts.sum() * G)
        ww -= A @ hw
        ww[np.diag_indices_from(ww)] += counts.sum()
        return np.hstack([xh, xw]), np.block([[hh, hw], [hw.T, ww]])

    def transform(self, X: Any) -> Array:
        """Project `X` on `axes_` (N, R): within-class variances become 1, and between-class variances `gains_`."""
        check_is_fitted(self)
        coordinates: Array = (validate_data(self, X, dtype=np.float64, reset=False) - self.mean_) @ self.axes_
        return coordinates

    def compute_log_ratios(self, X: Any) -> Array:
        """Return log(equation 20 / equation 5) as (N, K): each class against an unseen class, uncalibrated."""
        coordinates = self.transform(X)
        conditional = _compute_log_densities(coordinates, *self._compute_predictive_parameters())
        marginal = _compute_log_densities(coordinates, np.zeros((1, len(self.gains_))), 1 + self.gains_[None])
        conditional -= marginal
        return conditional

    def log_likelihood(self, X: Any) -> Array:
        """Return the logarithm of equation 20 for each row and class (N, K)."""
        coordinates = self.transform(X)
        centered = np.asarray(X, dtype=np.float64) - self.mean_
        precision, log_determinant = self._compute_precision()
        # Outside the span of `axes_`, all classes have the same density.
        residual_norms = np.einsum("nd,nd->n", centered @ precision, centered) - (coordinates**2).sum(axis=1)
        common_term = -0.5 * (residual_norms + log_determinant + centered.shape[1] * np.log(2 * np.pi))
        log_densities = _compute_log_densities(coordinates, *self._compute_predictive_parameters())
        log_densities += common_term[:, None]
        return log_densities

    def predict(self, X: Any) -> Array:
        """Return the class with the highest likelihood for each row."""
        class_indices = self.compute_log_ratios(X).argmax(axis=1)
        labels: Array = self.classes_[class_indices]
        return labels

    def _initialize(self, X: Array, class_indices: Array) -> tuple[SufficientStatistics, Array]:
        """Set FF' = S_B / N, GG' = S_W / N and Sigma to the variances of `X`. Return the statistics, and GG'.

        The model and EM depend on G only through GG', so a Cholesky factor replaces the slower SVD of S_W.
        """
        self.counts_, means = compute_class_means(X, class_indices)
        self.mean_ = self.counts_ @ means / len(X)
        between_factor, within = compute_scatter_matrices(X, class_indices)
        _, singular_values, vectors = np.linalg.svd(between_factor, full_matrices=False)
        self.between_ = (vectors.T * singular_values)[:, : len(means) - 1] / np.sqrt(len(X))
        scatter = between_factor.T @ between_factor
        scatter += within
        self.noise_ = np.diag(scatter) / len(X)
        within /= len(X)
        self.within_ = _factor_covariance(within)
        sums = self.counts_[:, None] * (means - self.mean_)
        return SufficientStatistics(counts=self.counts_, sums=sums, scatter=scatter), within

    def _update_parameters(self, statistics: SufficientStatistics, xz: Array, zz: Array) -> None:
        """Run the M-step (equations 14 and 15) on the sums from `expect`."""
        loadings = lapack.dposv(zz.T, xz.T, lower=True, overwrite_a=True)[1].T
        self.between_, self.within_ = np.hsplit(loadings, [self.between_.shape[1]])
        self.noise_ = (np.diag(statistics.scatter) - np.einsum("dz,dz->d", loadings, xz)) / statistics.counts.sum()

    def _compute_precision(self, covariance: Array | None = None) -> tuple[Array, float]:
        """Return the inverse and the log-determinant of GG' + Sigma. `covariance` is GG', and is overwritten."""
        if covariance is None:
            covariance = self.within_ @ self.within_.T
        covariance[np.diag_indices_from(covariance)] += self.noise_
        factor = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        log_determinant = 2 * float(np.log(np.diag(factor)).sum())
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        precision = lower + lower.T
        np.fill_diagonal(precision, np.diag(lower))
        return precision, log_determinant

    def _diagonalize_covariances(self, statistics: SufficientStatistics, precision: Array) -> None:
        """Set `axes_`, `gains_` and `totals_` from the current parameters."""
        weighted = precision @ self.between_
        gains, rotation = np.linalg.eigh(self.between_.T @ weighted)
        indices = np.flatnonzero(gains > 1e-13 * max(gains[-1], 1))[::-1]
        self.gains_ = gains[indices]
        self.axes_ = weighted @ rotation[:, indices] / np.sqrt(self.gains_)
        self.totals_ = statistics.sums @ self.axes_

    def _compute_predictive_parameters(self) -> tuple[Array, Array]:
        """Return the means and variances (K, R) of equations 29 and 30 on `axes_`, where P and Q are diagonal."""
        posterior_variances = self.gains_ / (1 + self.counts_[:, None] * self.gains_)
        return posterior_variances * self.totals_, 1 + posterior_variances

    def _compute_log_evidence(
        self, statistics: SufficientStatistics, precision: Array, log_determinant: float
    ) -> float:
        """Return the logarithm of equation 8, summed over the classes."""
        constant = statistics.counts.sum() * (log_determinant + len(precision) * np.log(2 * np.pi))
        means, _ = self._compute_predictive_parameters()
        class_terms = np.log1p(statistics.counts[:, None] * self.gains_) - means * self.totals_
        return -0.5 * float(constant + np.vdot(precision, statistics.scatter) + class_terms.sum())


def _factor_covariance(covariance: Array) -> Array:
    """Return G (D, at most D) with GG' = `covariance`. Only a singular one needs pivoting, which is much slower."""
    factor, error_code = lapack.dpotrf(covariance.T, lower=True)
    if error_code:
        upper, pivots, rank, _ = lapack.dpstrf(covariance.T, tol=1e-12 * np.diag(covariance).max())
        factor = np.tril(upper[:rank].T).take(np.argsort(pivots), axis=0)
    return np.asarray(factor)


def _compute_log_densities(rows: Array, means: Array, variances: Array) -> Array:
    """Return the log-densities (N, K) of diagonal Gaussians (K, R) at `rows` (N, R), without the 2 pi term."""
    constants = (means**2 / variances + np.log(variances)).sum(axis=1)
    densities: Array = rows @ (means / variances).T - 0.5 * (rows**2 @ (1 / variances).T + constants)
    return densities


@cache
def _get_scipy_blas_controller() -> ThreadpoolController:
    """Return the controller of the OpenBLAS that SciPy's wheel bundles, which is separate from NumPy's.

    Idle OpenBLAS threads busy-wait. When calls alternate between two thread pools, each takes cores from the other.
    """
    controller = ThreadpoolController()
    paths = [Path(library["filepath"]) for library in controller.info()]
    return controller.select(filepath=[str(path) for path in paths if path.parent.name == "scipy.libs"])
