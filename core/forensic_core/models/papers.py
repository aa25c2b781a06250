"""The recipes of Jiang and Leung: a vector for each segment, optionally RFDA, and an SVM or PLDA classifier."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from functools import lru_cache, partial

import numpy as np
from msgspec import Struct

from forensic_core.arrays import Array, Arrays, average_rows, l2_normalize, take_rows
from forensic_core.concurrency import iter_batches
from forensic_core.embeddings.transformers import GSV, FrameEmbedder, IVector, MeanMFCC
from forensic_core.models.plda import PLDA
from forensic_core.models.protocols import Encoder, Scorer, TrainingLabels
from forensic_core.models.recipe import Recipe
from forensic_core.models.rfda import KernelRFDA, RFDAProblem
from forensic_core.models.svm import LinearSVM
from forensic_core.models.verification import fit_verification_scorer
from forensic_core.progress import Progress, raise_if_cancelled

_BATCH_SIZE = 1024  # segments


class FrameEncoder(Struct, frozen=True, kw_only=True, tag="frame-encoder"):
    """Frames to their mean, their UBM statistics or their i-vector."""

    embedder: FrameEmbedder

    def encode(self, segments: Sequence[Arrays]) -> Arrays:
        """A supervector is kept as statistics, so that the relevance factor can change without encoding again."""
        rows = self.embedder.compute_statistics([segment["frames"] for segment in segments])
        return {"statistics" if isinstance(self.embedder, GSV) else "embedding": rows}


class ClassifierScorer(Struct, frozen=True, kw_only=True, tag="classifier-scorer"):
    """An optional projection, and one of the two classifiers."""

    gsv: GSV | None  # if the features are UBM statistics
    rfda: KernelRFDA | None
    plda: PLDA | None = None
    svm: LinearSVM | None = None

    @property
    def space_name(self) -> str:
        return "PLDA" if self.plda else "RFDA" if self.rfda else "SVM"

    def get_vectors(self, features: Arrays) -> Array:
        return _get_vectors(features, self.gsv)

    def score(self, features: Arrays, window_indices: Array) -> Array:
        """A window's score is the mean of its segments', weighted by duration."""
        batches = (take_rows(features, batch) for batch in iter_batches(len(window_indices), _BATCH_SIZE))
        vectors = map(self.get_vectors, batches)
        scores = np.concatenate([self.classify(self.rfda.columns(rows) if self.rfda else rows) for rows in vectors])
        return average_rows(scores, window_indices, features["duration"])

    def classify(self, rows: Array) -> Array:
        """Return PLDA's log-likelihood ratios or the SVM's margins for `rows`: vectors, or RFDA's kernel columns."""
        if self.plda:
            return self.plda.compute_log_ratios(rows @ self.rfda.directions_ if self.rfda else rows)
        assert self.svm
        svm = self.svm.compose(self.rfda.directions_) if self.rfda else self.svm  # cheaper than projecting every row
        return svm.margins(rows)

    def project(self, features: Arrays) -> Array:
        """Use PLDA's axes, RFDA's directions, or else the principal directions of the SVM's hyperplanes."""
        rows = self._transform(features)
        if self.plda:
            return self.plda.transform(rows)
        if self.rfda or not self.svm:
            return rows
        coordinates: Array = (
            rows @ np.linalg.svd(self.svm.coef_, full_matrices=False)[2][: len(self.svm.classes_) - 1].T
        )
        return coordinates

    def _transform(self, features: Arrays) -> Array:
        return self.rfda.transform(self.get_vectors(features)) if self.rfda else self.get_vectors(features)


class CenteringEmbedder(Struct, frozen=True, kw_only=True, tag="centering-embedder"):
    """The recipe's vectors, centered and of unit length. It replaces a classifier if there is only one candidate."""

    gsv: GSV | None
    mean: Array

    @property
    def nuisance_count(self) -> int:
        return 0

    def pool(self, features: Arrays, group_indices: Array) -> Arrays:
        return {"embedding": average_rows(_get_vectors(features, self.gsv), group_indices, features["duration"])}

    def embed(self, features: Arrays) -> Array:
        return l2_normalize(_get_vectors(features, self.gsv) - self.mean).astype(np.float32)


def fit_frame_encoder(recipe: Recipe, segments: Sequence[Arrays], progress: Progress) -> FrameEncoder:
    """Fit the UBM and the total-variability matrix, as far as `recipe.feature` needs them."""
    embedder: FrameEmbedder = MeanMFCC()
    if recipe.feature == "gsv":
        embedder = GSV(recipe.components, relevance=recipe.relevance, ubm_n_iter=recipe.ubm_iterations)
    elif recipe.feature == "ivector":
        embedder = IVector(
            recipe.components,
            rank=recipe.ivector_rank,
            n_iter=recipe.ivector_iterations,
            ubm_n_iter=recipe.ubm_iterations,
            random_state=recipe.seed,
        )
    return FrameEncoder(embedder=embedder.fit([segment["frames"] for segment in segments], progress=progress))


def fit_paper_scorer(recipe: Recipe, encoder: Encoder | None, features: Arrays, labels: TrainingLabels) -> Scorer:
    """Fit the classifier of `recipe` on the references, or a cosine scorer if they have a single source."""
    if len(np.unique(labels.source_indices[labels.is_reference])) > 1:
        return ClassifierTrainer(recipe, encoder, features, labels).fit(recipe)
    gsv = _get_gsv(recipe, encoder)
    vectors = _get_vectors(features, gsv)[~labels.is_reference]
    embedder = CenteringEmbedder(gsv=gsv, mean=vectors.sum(axis=0) / max(1, len(vectors)))
    return fit_verification_scorer(embedder, features, labels)


class ClassifierTrainer:
    """Holds what does not depend on alpha, the direction count or the classifier: vectors, kernel and scatter."""

    def __init__(self, recipe: Recipe, encoder: Encoder | None, features: Arrays, labels: TrainingLabels) -> None:
        self._gsv = _get_gsv(recipe, encoder)
        self._sources = labels.source_indices[labels.is_reference]
        self._vectors = _get_vectors(take_rows(features, labels.is_reference), self._gsv)
        if recipe.projection == "rfda":
            self._rfda = KernelRFDA(
                kernel=recipe.kernel, rho=recipe.rho_absolute or None, rho_scale=recipe.rho, random_state=recipe.seed
            )
            problem = self._rfda.prepare(self._vectors, self._sources)
            self._solve = lru_cache(maxsize=1)(partial(_solve_rfda, self._rfda, problem))

    @staticmethod
    def get_key(recipe: Recipe) -> Hashable:
        """Return a key that is equal for recipes that can share a trainer, given equal encoders and references."""
        return recipe.feature, recipe.relevance, recipe.projection, recipe.kernel, recipe.rho, recipe.rho_absolute

    def fit(self, recipe: Recipe) -> ClassifierScorer:
        """Fit the remaining stages."""
        rfda = None
        rows = self._vectors
        if recipe.projection == "rfda":
            raise_if_cancelled()
            rfda, rows = self._solve(recipe.alpha)
            if recipe.directions:
                rfda = rfda.truncate_components(recipe.directions)
                rows = rows[:, : recipe.directions]
        raise_if_cancelled()
        if recipe.classifier == "plda":
            return ClassifierScorer(
                gsv=self._gsv, rfda=rfda, plda=PLDA(recipe.plda_iterations).fit(rows, self._sources)
            )
        # A Gaussian kernel scales squared distances by 2 / rho; the inverse factor keeps one cost valid for any rho.
        cost = recipe.svm_cost * (rfda.rho_ / 2 if rfda and rfda.rho_ and recipe.kernel == "gaussian" else 1)
        return ClassifierScorer(gsv=self._gsv, rfda=rfda, svm=LinearSVM(cost).fit(rows, self._sources))

    def iter_scores(self, recipes: Sequence[Recipe], features: Arrays) -> Iterator[Array]:
        """Fit each of `recipes` and yield its segment scores. Vectors and kernel values are computed once."""
        rows = _get_vectors(features, self._gsv)
        if recipes[0].projection == "rfda":
            rows = self._rfda.columns(rows)
        for scorer in map(self.fit, recipes):
            yield scorer.classify(rows)


def _solve_rfda(rfda: KernelRFDA, problem: RFDAProblem, alpha: float) -> tuple[KernelRFDA, Array]:
    solved = copy(rfda).set_params(alpha=alpha)
    return solved, solved.solve(problem)


def _get_gsv(recipe: Recipe, encoder: Encoder | None) -> GSV | None:
    if isinstance(encoder, FrameEncoder) and isinstance(encoder.embedder, GSV):
        gsv: GSV = copy(encoder.embedder).set_params(relevance=recipe.relevance)
        return gsv
    return None


def _get_vectors(features: Arrays, gsv: GSV | None) -> Array:
    if gsv and "statistics" in features:
        return gsv.transform_statistics(features["statistics"])
    return features["embedding"].astype(np.float64)
