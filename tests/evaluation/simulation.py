"""Training sets of Gaussian embeddings, which go through the real split, trials and calibration."""

import numpy as np
from msgspec import Struct

from forensic_core.arrays import average_rows, l2_normalize
from forensic_core.evaluation.cross_validation import Fold
from forensic_core.evaluation.design import DesignCheck
from forensic_core.evaluation.labels import UNLABELED, SegmentLabels, SegmentRole
from forensic_core.evaluation.splits import split_segments
from forensic_core.evaluation.trials import concatenate_scores, create_empty_scores
from forensic_core.evaluation.validation import Evaluator
from forensic_core.models.verification import fit_verification_scorer

DIMENSION = 40


class IdentityEmbedder(Struct, frozen=True):
    nuisance_count: int = 0

    def pool(self, features, group_indices):
        return {"embedding": average_rows(features["embedding"], group_indices)}

    def embed(self, features):
        return l2_normalize(features["embedding"]).astype(np.float32)


def build_labels(rows, target="device"):
    """Each row is a dictionary of a segment's "source" and any other labels. Sources from 100 are background."""
    sources = np.array([row["source"] for row in rows])
    is_background = (sources >= 100) | (sources == UNLABELED)
    candidate_count = len(set(sources[~is_background]))
    sources = np.where(sources >= 100, sources - 100 + candidate_count, sources)
    names = {"device", "session", "speaker", "room", *(*row for row in rows)} - {"source", "parent"}
    columns = {name: np.array([row.get(name, UNLABELED) for row in rows]) for name in names}
    return SegmentLabels(
        target=target,
        candidate_count=candidate_count,
        roles=np.where(is_background, SegmentRole.BACKGROUND, SegmentRole.REFERENCE),
        sources=sources,
        recordings=np.arange(len(rows)),
        parents=np.array([row.get("parent", 10_000 + index) for index, row in enumerate(rows)]),
        durations=np.full(len(rows), 5.0),
        columns=columns | {target: sources},
    )


def cross_labels(sources, session_count=4, take_count=4, **labels):
    """Return rows in which each of `sources` has the same sessions."""
    return [
        {"source": source, "session": session, **labels}
        for source in sources
        for session in range(session_count)
        for _ in range(take_count)
    ]


def check_labels(labels, *, is_pairwise=True, accepted=()):
    names = [f"source {index}" for index in range(labels.candidate_count)]
    return DesignCheck(labels, split_segments(labels, 0), names, enrolls_background=is_pairwise, accepted=accepted)


def fit_scorer(features, labels):
    return fit_verification_scorer(IdentityEmbedder(), features, labels, use_cohort=False)


def draw_features(means, noise, rng):
    return {"embedding": means + noise * rng.standard_normal(means.shape), "duration": np.full(len(means), 5.0)}


def evaluate_features(labels, features):
    """Return the `Evaluation` of single segments, and the scorer that is fitted on every row."""
    split = split_segments(labels, 0)
    folds = [Fold(labels, split, index, features) for index in split.fold_indices]
    tables = [fold.score_trials(fold.fit(fit_scorer), fit_scorer, [0])[0] for fold in folds]
    rows = np.arange(len(labels.sources))
    evaluator = Evaluator(
        labels, split, recording_ids=rows, is_usable=check_labels(labels).is_usable, is_selection=rows < 0
    )
    evaluation = evaluator.evaluate(concatenate_scores([create_empty_scores(labels.candidate_count), *tables]))
    return evaluation, fit_scorer(features, labels.to_training_labels(rows))
