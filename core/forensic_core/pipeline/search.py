"""Scoring recipes on held-out segments, for live tuning and for sweeps. Questioned recordings play no part."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import replace
from functools import partial

import numpy as np
from msgspec import Struct

from forensic_core.arrays import Array, take_rows
from forensic_core.case.case import Case
from forensic_core.case.model import Points
from forensic_core.concurrency import parallel_map
from forensic_core.errors import EarmarkError
from forensic_core.evaluation.codes import Accuracy
from forensic_core.evaluation.cross_validation import Fold
from forensic_core.evaluation.labels import SegmentRole
from forensic_core.evaluation.splits import TEST_FOLD
from forensic_core.evaluation.trials import OutOfFoldScores, concatenate_scores
from forensic_core.evaluation.validation import compute_accuracy
from forensic_core.models.methods import Method
from forensic_core.models.papers import ClassifierTrainer
from forensic_core.models.protocols import Encoder, Projector
from forensic_core.models.recipe import Recipe
from forensic_core.pipeline.dataset import Dataset, build_dataset
from forensic_core.pipeline.training_set import TrainingSet
from forensic_core.progress import Progress

type Setting = tuple[Recipe, int]
"""A recipe, and the most reference recordings that each candidate trains on; 0 means all."""


class TuningResult(Struct, frozen=True, kw_only=True):
    """One recipe's result on the fold that Explore shows."""

    recipe: Recipe
    accuracy: Accuracy
    space_name: str
    points: Points


class RecipeSearch:
    """Scores recipes on one training set, recomputing only the stages from the first that changed."""

    def __init__(self, case: Case, training_set: TrainingSet) -> None:
        if len(training_set.candidates) < 2:
            raise EarmarkError(
                "Settings are compared by how well they tell candidates apart, so they need at least two."
            )
        self.scored_ids: set[int] = set()
        """The recordings whose scores have been seen, and which therefore cannot validate a choice of settings."""
        self._case = case
        self._training_set = training_set
        self._dataset: tuple[Hashable, Dataset] | None = None
        self._trainer: tuple[Hashable, ClassifierTrainer] | None = None

    def tune_recipe(self, recipe: Recipe, previous: Points | None, progress: Progress) -> TuningResult:
        """Fit on the displayed fold's training rows and score the others. Axes keep the signs of `previous`."""
        method = Method.resolve(recipe, self._training_set.target)
        dataset = self._get_dataset(method, progress)
        fold, encoder, fit_scorer = dataset.open_fold(method, _list_reference_folds(dataset)[0], progress, keep=True)

        def fit(_: None) -> TuningResult:
            key = id(fold.features), ClassifierTrainer.get_key(recipe)
            if not recipe.is_auto and not (self._trainer and self._trainer[0] == key):
                self._trainer = key, _create_trainer(fold, encoder, (recipe, 0))
            scorer = self._trainer[1].fit(recipe) if self._trainer and not recipe.is_auto else fold.fit(fit_scorer)
            assert isinstance(scorer, Projector)
            return TuningResult(
                recipe=recipe,
                accuracy=self._measure_accuracy(dataset, [fold.score_candidates(scorer)], dataset.split.split_by),
                space_name=scorer.space_name,
                points=_align_points(dataset.project_fold(fold, encoder, scorer)[1], previous),
            )

        (result,) = parallel_map(fit, [None], "Tuning", progress)  # on a worker, so that it can be cancelled
        return result

    def sweep_settings(self, settings: Iterable[Setting], progress: Progress) -> dict[Setting, Accuracy]:
        """Score on the test recordings, or else on every fold but the last. Impossible counts are skipped."""
        methods = {setting: Method.resolve(setting[0], self._training_set.target) for setting in settings}
        max_count = max(
            Counter(item.get_label(self._training_set.target) for item in self._training_set.references).values()
        )
        possible = [setting for setting in methods if setting[1] <= max_count]
        results: dict[Setting, Accuracy] = {}
        for group in _group_by(possible, lambda setting: _get_dataset_key(methods[setting])):
            dataset = self._get_dataset(methods[group[0]], progress)
            labels = dataset.labels
            has_tests = bool(((labels.roles == SegmentRole.TEST) & (labels.sources < labels.candidate_count)).any())
            folds = [TEST_FOLD] if has_tests else _list_reference_folds(dataset)[:-1] or _list_reference_folds(dataset)
            tables: dict[Setting, list[OutOfFoldScores]] = defaultdict(list)
            for number, index in enumerate(folds, 1):
                stage = f"Sweeping, fold {number} of {len(folds)}" if len(folds) > 1 else "Sweeping"
                for shared in _group_by(group, lambda setting: methods[setting].encoder_key):
                    fold, encoder, _ = dataset.open_fold(methods[shared[0]], index, progress)
                    branches = _group_by(shared, lambda setting: (ClassifierTrainer.get_key(setting[0]), setting[1]))
                    for scored in parallel_map(partial(_score_settings, fold, encoder), branches, stage, progress):
                        for setting, table in scored.items():
                            tables[setting].append(table)
            split_by = ("test",) if has_tests else dataset.split.split_by
            results |= {setting: self._measure_accuracy(dataset, parts, split_by) for setting, parts in tables.items()}
        return results

    def _get_dataset(self, method: Method, progress: Progress) -> Dataset:
        key = _get_dataset_key(method)
        if not self._dataset or self._dataset[0] != key:
            self._trainer = None
            self._dataset = (
                key,
                build_dataset(self._case, self._training_set, method, self._training_set.condition, progress),
            )
        return self._dataset[1]

    def _measure_accuracy(
        self, dataset: Dataset, tables: Sequence[OutOfFoldScores], split_by: tuple[str, ...]
    ) -> Accuracy:
        table = concatenate_scores(tables)
        accuracy = compute_accuracy(table, dataset.labels, dataset.split, split_by)
        assert accuracy
        self.scored_ids.update(dataset.recording_ids[table.first_rows[table.true_columns >= 0]].tolist())
        return accuracy


def _get_dataset_key(method: Method) -> Hashable:
    recipe = method.recipe
    return method.extractor, recipe.piece_seconds, recipe.seed, recipe.get_max_unlabeled_count(recipe.piece_seconds)


def _list_reference_folds(dataset: Dataset) -> list[int]:
    folds = dataset.split.folds[dataset.labels.roles == SegmentRole.REFERENCE]
    if not (folds >= 0).any():
        raise EarmarkError("No reference can be held out, so settings cannot be compared. Add more references.")
    return [int(fold) for fold in np.unique(folds[folds >= 0])]


def _create_trainer(fold: Fold, encoder: Encoder | None, setting: Setting) -> ClassifierTrainer:
    recipe, reference_count = setting
    labels = fold.labels
    rows = np.intersect1d(fold.training_rows, labels.get_rows(SegmentRole.REFERENCE))
    if reference_count:
        rng = np.random.default_rng(recipe.seed)
        recordings = labels.recordings[rows]
        by_source = (np.unique(recordings[labels.sources[rows] == source]) for source in range(labels.candidate_count))
        rows = rows[
            np.isin(recordings, np.concatenate([rng.permutation(found)[:reference_count] for found in by_source]))
        ]
    return ClassifierTrainer(recipe, encoder, take_rows(fold.features, rows), labels.to_training_labels(rows))


def _score_settings(fold: Fold, encoder: Encoder | None, settings: Sequence[Setting]) -> dict[Setting, OutOfFoldScores]:
    """Score `settings` that share their vectors, kernel and scatter matrices."""
    trainer = _create_trainer(fold, encoder, settings[0])
    all_scores = trainer.iter_scores([recipe for recipe, _ in settings], take_rows(fold.features, fold.held_out_rows))
    windows = np.arange(len(fold.held_out_rows))
    return {
        setting: fold.tabulate_scores(scores, windows) for setting, scores in zip(settings, all_scores, strict=True)
    }


def _align_points(points: Points, previous: Points | None) -> Points:
    """Flip each axis of `points`, whose sign is arbitrary, to correlate positively with that of `previous`."""
    if previous is None or not np.array_equal(previous.recording_ids, points.recording_ids):
        return points

    def align(new: Array, old: Array) -> Array:
        count = min(new.shape[1], old.shape[1])
        signs = np.ones(new.shape[1], new.dtype)
        covariances = ((new - new.mean(axis=0))[:, :count] * (old - old.mean(axis=0))[:, :count]).sum(axis=0)
        signs[:count][covariances < 0] = -1
        return new * signs

    return replace(
        points,
        projected=align(points.projected, previous.projected),
        unprojected=align(points.unprojected, previous.unprojected),
    )


def _group_by[Item](items: Iterable[Item], get_key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return list(groups.values())
