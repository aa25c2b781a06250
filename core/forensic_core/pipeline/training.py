"""Cross-validating and fitting one variant of a model."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec import Struct

from forensic_core.arrays import average_rows
from forensic_core.audio.condition import Condition
from forensic_core.case.case import Case
from forensic_core.case.model import Model, Points, Variant
from forensic_core.concurrency import parallel_map
from forensic_core.evaluation.codes import DesignWarning, WarningCode
from forensic_core.evaluation.labels import SegmentRole
from forensic_core.evaluation.outliers import fit_outlier_detector
from forensic_core.evaluation.splits import TEST_FOLD
from forensic_core.evaluation.trials import OutOfFoldScores, choose_durations, concatenate_scores, create_empty_scores
from forensic_core.evaluation.validation import Evaluator
from forensic_core.features.summary import get_band_frequencies
from forensic_core.models.methods import Method
from forensic_core.models.protocols import Encoder, Scorer
from forensic_core.models.space import Space
from forensic_core.pipeline.dataset import Dataset, build_dataset
from forensic_core.pipeline.design import build_design_check, sort_warnings
from forensic_core.pipeline.segments import split_into_segments
from forensic_core.pipeline.training_set import MAX_SEGMENT_COUNTS, TrainingSet
from forensic_core.progress import Progress, no_progress

MAX_VARIANT_SEGMENT_COUNT = 120
"""For each candidate. The mean that `auto` enrolls changes little with more; a classifier uses every reference."""


class _FoldResult(Struct, frozen=True, kw_only=True):
    encoder: Encoder | None
    scorer: Scorer | None  # kept only for the fit on every reference
    tables: list[OutOfFoldScores]  # one for each duration, or none if the fold holds out nothing
    display: tuple[Space, Points] | None


def list_warnings(
    dataset: Dataset, method: Method, accepted: Collection[str], selection_ids: Collection[int]
) -> list[DesignWarning]:
    """Return the design warnings of `dataset`, including those that only extraction could show."""
    training_set = dataset.training_set
    check = build_design_check(training_set, method.recipe, dataset.labels, dataset.split, accepted)
    warnings = [*check.list_warnings(), *training_set.iter_warnings(), *_iter_segment_warnings(dataset, method)]
    is_held_out = (dataset.labels.roles == SegmentRole.REFERENCE) & (dataset.split.folds >= 0)
    if is_held_out.any() and np.isin(dataset.recording_ids[is_held_out], list(selection_ids)).all():
        warnings.append(DesignWarning(code=WarningCode.SELECTION, inflates_accuracy=True))
    return sort_warnings(warnings)


def fit_variant(
    dataset: Dataset,
    method: Method,
    warnings: Sequence[DesignWarning],
    selection_ids: Collection[int],
    progress: Progress,
) -> Variant:
    """Fit a scorer for each fold and a final one, and calibrate on the out-of-fold scores."""
    labels = dataset.labels
    durations = choose_durations(labels, dataset.split)

    def fit_fold(index: int) -> _FoldResult:
        fold, encoder, fit_scorer = dataset.open_fold(method, index, no_progress)
        scorer = fold.fit(fit_scorer)
        return _FoldResult(
            encoder=encoder,
            scorer=scorer if index == TEST_FOLD else None,
            tables=fold.score_trials(scorer, fit_scorer, durations) if len(fold.held_out_rows) else [],
            display=dataset.project_fold(fold, encoder, scorer) if index == dataset.display_fold else None,
        )

    if dataset.shares_encoder:  # fitted before the folds start, so that it uses every core and is fitted once
        dataset.open_fold(method, TEST_FOLD, progress)
    results = list(
        parallel_map(fit_fold, [*dataset.split.fold_indices, TEST_FOLD], "Training and validating", progress)
    )
    final = results[-1]
    space, points = next(result.display for result in results if result.display)
    assert final.scorer

    accepted = [warning.key for warning in warnings if warning.accepted]
    check = build_design_check(dataset.training_set, method.recipe, labels, dataset.split, accepted)
    withheld = {*warning.withheld for warning in warnings if warning.is_blocking}
    withheld_sources = [index for index, name in enumerate(dataset.training_set.candidates) if name in withheld]
    evaluator = Evaluator(
        labels,
        dataset.split,
        recording_ids=dataset.recording_ids,
        is_usable=check.is_usable & ~np.isin(labels.sources, withheld_sources),
        is_selection=np.isin(dataset.recording_ids, list(selection_ids)),
    )
    empty = create_empty_scores(labels.candidate_count)
    tables = [
        concatenate_scores([empty, *(result.tables[position] for result in results if result.tables)])
        for position in range(len(durations))
    ]
    references = labels.get_rows(SegmentRole.REFERENCE)
    return Variant(
        condition=dataset.condition,
        encoder=final.encoder,
        scorer=final.scorer,
        outlier_detector=fit_outlier_detector(dataset.features["summary"][labels.roles != SegmentRole.TEST]),
        requires_speech=dataset.is_speech,
        evaluations=tuple(parallel_map(evaluator.evaluate, tables, "Calibrating", progress)),
        space=space,
        points=points,
        spectrum_frequencies=get_band_frequencies(dataset.condition),
        candidate_spectra=average_rows(dataset.features["spectrum"][references], labels.sources[references]),
    )


def retrain_variant(case: Case, model: Model, condition: Condition, progress: Progress) -> Variant:
    """Train `model` under `condition`, from its recordings as they were."""
    card = model.card
    method = Method.restore(card.recipe, card.target, card.extractor, card.resource_hashes)
    training_set = TrainingSet.restore(model)
    max_count = MAX_VARIANT_SEGMENT_COUNT if card.recipe.is_auto else None
    dataset = build_dataset(case, training_set, method, condition, progress, max_candidate_segment_count=max_count)
    return fit_variant(dataset, method, card.warnings, card.selection_ids, progress)


def _iter_segment_warnings(dataset: Dataset, method: Method) -> Iterator[DesignWarning]:
    references = dataset.training_set.references
    total = sum(len(split_into_segments(item.intervals, method.recipe.piece_seconds)) for item in references)
    used_ids = set(dataset.recording_ids.tolist())
    has_surplus = any(reference.id in dataset.training_set.surplus_ids for reference in references)
    if has_surplus or total > MAX_SEGMENT_COUNTS[references[0].role]:
        yield DesignWarning(
            code=WarningCode.THINNED, values=(len(dataset.labels.get_rows(SegmentRole.REFERENCE)), total)
        )
    elif silent := tuple(reference.name for reference in references if reference.id not in used_ids):
        yield DesignWarning(code=WarningCode.SILENT, names=silent)
