"""A trained model, as it is stored. It never changes once saved."""

from msgspec import Struct

from forensic_core.arrays import Array
from forensic_core.audio.condition import Condition
from forensic_core.case.model_card import ModelCard
from forensic_core.case.recording import Recording
from forensic_core.evaluation.outliers import OutlierDetector
from forensic_core.evaluation.validation import Evaluation
from forensic_core.models.protocols import Encoder, Scorer
from forensic_core.models.space import Space


class Points(Struct, frozen=True, kw_only=True):
    """The segments of the references and tests, in a `Space`. A single candidate also gets held-out background."""

    recording_ids: Array
    intervals: Array  # (segments, 2), in seconds
    is_held_out: Array  # False for the segments that the space was fitted on
    projected: Array  # (segments, axes)
    unprojected: Array  # (segments, 2)


class Variant(Struct, frozen=True, kw_only=True):
    """A model as trained for one condition."""

    condition: Condition
    encoder: Encoder | None  # None if the extractor's features are scored directly
    scorer: Scorer
    outlier_detector: OutlierDetector
    requires_speech: bool = True  # False if the references are mostly another kind of sound
    evaluations: tuple[Evaluation, ...]  # by increasing trial duration; the first is on single segments
    space: Space  # fitted on one fold, since coordinates from different folds are not comparable
    points: Points
    spectrum_frequencies: Array  # (bands,), in Hz
    candidate_spectra: Array  # (candidates, bands): the references' mean levels in dB


class Model(Struct, frozen=True, kw_only=True):
    """A card, the recordings as they were at training, and the variant for the references' own condition."""

    card: ModelCard
    recordings: tuple[Recording, ...]
    duplicate_pairs: tuple[tuple[int, int], ...] = ()  # ids of `recordings` that are near-duplicates
    base: Variant
