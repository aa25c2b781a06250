"""A training set's features, labels and folds: what training, tuning and sweeps start from."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from forensic_core.arrays import Array, Arrays, subsample_uniformly, take_rows
from forensic_core.audio.condition import Condition
from forensic_core.case.case import Case
from forensic_core.case.model import Points
from forensic_core.evaluation.cross_validation import FitScorer, Fold
from forensic_core.evaluation.labels import SegmentLabels, SegmentRole
from forensic_core.evaluation.splits import TEST_FOLD, Split, split_segments
from forensic_core.models.extractors import SpeechExtractor, SummaryExtractor, get_speech_durations
from forensic_core.models.methods import Method
from forensic_core.models.protocols import Encoder, Projector, Scorer
from forensic_core.models.space import Space, fit_space
from forensic_core.pipeline.extraction import FeatureReader, SegmentPlan
from forensic_core.pipeline.segments import Interval, limit_segments
from forensic_core.pipeline.training_set import TrainingSet
from forensic_core.progress import Progress

_MAX_ENCODER_SEGMENT_COUNT = 1_500
_SPEECH_SAMPLE_SIZE = 24
_MIN_SPEECH_FRACTION = 0.5
_STRATUM_COLUMNS = ("device", "session", "room", "speaker")
_MIN_VOICE_DURATION = 0.5  # seconds of speech that a segment needs to train a speaker model


class Dataset:
    """One row per segment. The arrays are read-only, so folds can be fitted on several threads."""

    def __init__(
        self,
        *,
        training_set: TrainingSet,
        condition: Condition,
        labels: SegmentLabels,
        split: Split,
        features: Arrays,
        reader: FeatureReader,
        plans: Sequence[SegmentPlan],
        is_speech: bool,
    ) -> None:
        self.is_speech = is_speech
        """Whether the references are mostly speech."""
        self.training_set = training_set
        self.condition = condition
        self.labels = labels
        self.split = split
        self.features = features
        self.recording_ids = np.array([recording.id for recording in training_set.recordings])[labels.recordings]
        self._reader = reader
        self._plans = plans
        self._encodings: dict[Hashable, tuple[Encoder, Arrays]] = {}

    @property
    def shares_encoder(self) -> bool:
        """Whether one encoder, fitted on the background, serves every fold. Otherwise each fold fits its own."""
        return bool((self.labels.roles == SegmentRole.BACKGROUND).any())

    @property
    def display_fold(self) -> int:
        """The fold that Explore shows: the first with held-out references, or else the fit on all of them."""
        folds = self.split.folds[self.labels.roles == SegmentRole.REFERENCE]
        return int(folds[folds >= 0].min()) if (folds >= 0).any() else TEST_FOLD

    def open_fold(
        self, method: Method, index: int, progress: Progress, *, keep: bool = False
    ) -> tuple[Fold, Encoder | None, FitScorer]:
        """Return the fold `index`, its encoder and its fit function. The encoding is cached if shared or `keep`."""
        encoder = None
        features = self.features
        if method.encoder_key is not None:
            key = method.encoder_key, TEST_FOLD if self.shares_encoder else index
            encoder, features = self._encodings.get(key) or self._encode_segments(method, index, progress)
            if keep or self.shares_encoder:
                self._encodings[key] = encoder, features
        return (
            Fold(self.labels, self.split, index, features),
            encoder,
            partial(method.fit_scorer, self.condition, encoder),
        )

    def project_fold(self, fold: Fold, encoder: Encoder | None, scorer: Scorer) -> tuple[Space, Points]:
        """Return the space of a fold's fit, and the segments that Explore shows in it."""
        assert isinstance(scorer, Projector)
        training_rows = np.intersect1d(fold.training_rows, self.labels.get_rows(SegmentRole.REFERENCE))
        space = fit_space(None if self.shares_encoder else encoder, scorer, fold.features, training_rows)
        rows = np.flatnonzero(self.labels.roles != SegmentRole.BACKGROUND)
        if self.labels.candidate_count == 1:  # the background is then all that it can be compared with
            background_rows = np.intersect1d(fold.held_out_rows, self.labels.get_rows(SegmentRole.BACKGROUND))
            rows = np.union1d(rows, background_rows)
        projected, unprojected = space.project(take_rows(fold.features, rows))
        points = Points(
            recording_ids=self.recording_ids[rows],
            intervals=self.features["interval"][rows],
            is_held_out=~np.isin(rows, training_rows),
            projected=projected,
            unprojected=unprojected,
        )
        return space, points

    def _encode_segments(self, method: Method, fold_index: int, progress: Progress) -> tuple[Encoder, Arrays]:
        rows = self.labels.get_rows(SegmentRole.BACKGROUND)
        rows = rows if len(rows) else self.split.get_training_rows(fold_index)
        recordings = np.unique(self.labels.recordings[rows])
        # Whole recordings are read, since their cache entries exist, and then only the chosen rows are kept.
        recordings = subsample_uniformly(recordings, max(1, len(recordings) * _MAX_ENCODER_SEGMENT_COUNT // len(rows)))
        read_rows = np.flatnonzero(np.isin(self.labels.recordings, recordings))
        segments = self._reader.read_segments([self._plans[index] for index in recordings], progress)
        chosen = subsample_uniformly(np.flatnonzero(np.isin(read_rows, rows)), _MAX_ENCODER_SEGMENT_COUNT)
        encoder = method.fit_encoder([segments[position] for position in chosen], progress)
        return encoder, self.features | self._reader.read_table(self._plans, progress, encoder.encode)


def build_dataset(
    case: Case,
    training_set: TrainingSet,
    method: Method,
    condition: Condition,
    progress: Progress,
    *,
    max_candidate_segment_count: int | None = None,
) -> Dataset:
    """Extract the features of `training_set` under `condition`, and split its segments into folds."""
    recipe = method.recipe
    segments = training_set.plan_segments(condition, recipe)
    if max_candidate_segment_count:
        _limit_references(segments, training_set, max_candidate_segment_count)
    plans = list(zip(training_set.recordings, segments, strict=True))
    reader = FeatureReader(case, [method.extractor, SummaryExtractor()], condition)
    features = reader.read_table(plans, progress)
    if features and training_set.target == "speaker" and "speech_duration" in features:
        features = take_rows(features, _find_voiced_rows(features, training_set))
    labels = training_set.label_segments(
        features.get("plan_index", np.empty(0, int)), features.get("duration", np.empty(0))
    )
    is_speech = training_set.target == "speaker" or _is_mostly_speech(
        case, plans, condition, labels, features, progress
    )
    return Dataset(
        training_set=training_set,
        condition=condition,
        labels=labels,
        split=split_segments(labels, recipe.seed),
        features=features,
        reader=reader,
        plans=plans,
        is_speech=is_speech,
    )


def _limit_references(segments: list[list[Interval]], training_set: TrainingSet, max_count: int) -> None:
    """Subsample `segments` in place to about `max_count` for each candidate, keeping every combination of labels."""
    references = training_set.references
    for _, run in groupby(range(len(references)), lambda index: references[index].get_label(training_set.target)):
        indices = list(run)
        rows = slice(indices[0], indices[-1] + 1)
        strata = [tuple(map(reference.get_label, _STRATUM_COLUMNS)) for reference in references[rows]]
        segments[rows] = limit_segments(segments[rows], strata, max_count)


def _is_mostly_speech(
    case: Case,
    plans: Sequence[SegmentPlan],
    condition: Condition,
    labels: SegmentLabels,
    features: Arrays,
    progress: Progress,
) -> bool:
    """Test the references' segments or, if `features` does not measure speech, the middle segment of a few."""
    rows = labels.get_rows(SegmentRole.REFERENCE)
    if "speech_duration" in features:
        return bool(np.mean(get_speech_durations(features)[rows] > 0) >= _MIN_SPEECH_FRACTION)
    indices = subsample_uniformly(np.unique(labels.recordings[rows]), _SPEECH_SAMPLE_SIZE)
    sample = [(recording, [intervals[len(intervals) // 2]]) for recording, intervals in map(plans.__getitem__, indices)]
    sampled = FeatureReader(case, [SpeechExtractor()], condition).read_table(sample, progress)
    return not sampled or bool(np.mean(get_speech_durations(sampled) > 0) >= _MIN_SPEECH_FRACTION)


def _find_voiced_rows(features: Arrays, training_set: TrainingSet) -> Array:
    """Return the rows with speech. A source that has none keeps its rows, so that it can still be enrolled."""
    sources = training_set.label_segments(features["plan_index"], features["duration"]).sources
    has_speech = get_speech_durations(features) >= _MIN_VOICE_DURATION
    return np.flatnonzero(has_speech | ~np.isin(sources, sources[has_speech]))
