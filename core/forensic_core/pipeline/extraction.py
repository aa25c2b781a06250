"""From recordings to feature tables, in bounded memory and through the cache."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from importlib.metadata import version
from itertools import groupby

import numpy as np

from forensic_core.arrays import Array, Arrays, stack_rows
from forensic_core.audio.condition import Condition, remove_digital_silence
from forensic_core.case.case import Case
from forensic_core.case.recording import Recording
from forensic_core.case.schema import compute_digest
from forensic_core.concurrency import iter_batches, parallel_map
from forensic_core.features.registry import FeatureExtractor
from forensic_core.pipeline.conditions import needs_transcoding
from forensic_core.pipeline.segments import MIN_SEGMENT_DURATION, Interval
from forensic_core.progress import Progress, no_progress
lazy from forensic_core.audio.codecs import resample_samples, transcode_samples

type SegmentPlan = tuple[Recording, Sequence[Interval]]
type Reducer = Callable[[Sequence[Arrays]], Arrays]

_STAGE = "Extracting features"
_CHUNK_SIZE = 32  # segments in a cache entry, and in a worker's job
_MIN_JOB_COUNT = 8  # so that a small input still uses every core


@cache
def get_library_versions() -> dict[str, str]:
    """Return the versions of Earmark and of the libraries that its results depend on."""
    return {name: version(name) for name in ("earmark", "av", "numpy", "scikit-learn", "scipy", "sherpa-onnx", "soxr")}


class FeatureReader:
    """Runs `extractors` on segments under one condition. Their arrays share a cache entry."""

    def __init__(self, case: Case, extractors: Sequence[FeatureExtractor], condition: Condition) -> None:
        self._recording_store = case.recording_store
        self._feature_store = case.feature_store
        self._condition = condition
        included = {*extractor.includes for extractor in extractors}
        self._extractors = [extractor for extractor in extractors if extractor.name not in included]
        settings = [(extractor.name, extractor) for extractor in self._extractors]
        self._key_prefix = compute_digest([get_library_versions(), settings, condition])[:16]

    def read_table(self, plans: Sequence[SegmentPlan], progress: Progress, reduce: Reducer | None = None) -> Arrays:
        """Return a table with a row for each segment that has sound, or an empty one if none has.

        Its columns are the extractors' arrays, "plan_index", "interval" and "duration" (without digital silence).
        `reduce` turns the "frames" of a batch into columns, so that frames are never all in memory.
        """
        tables = [table for table in self._map_chunks(partial(_tabulate_segments, reduce), plans, progress) if table]
        return (
            {name: np.concatenate([table.pop(name) for table in tables]) for name in list(tables[0])} if tables else {}
        )

    def read_segments(self, plans: Sequence[SegmentPlan], progress: Progress) -> list[Arrays]:
        """Return the arrays of each segment that has sound."""
        return [*segments for segments in self._map_chunks(list, plans, progress)]

    def _map_chunks[Result](
        self, function: Callable[[list[Arrays]], Result], plans: Sequence[SegmentPlan], progress: Progress
    ) -> Iterator[Result]:
        """Apply `function` to consecutive lists of segments. Short recordings share the cores; a long one gets all."""
        offsets = np.cumsum([0, *(len(intervals) for _, intervals in plans)])
        total = int(offsets[-1])
        job_size = min(_CHUNK_SIZE, 1 + total // _MIN_JOB_COUNT)
        done = 0

        def report(*_: object) -> None:
            progress(_STAGE, min(done, total), total)

        for is_long, run in groupby(range(len(plans)), lambda index: len(plans[index][1]) > 2 * job_size):
            if is_long:
                results: Iterator[Result] = map(
                    function, (*self._iter_chunks(index, *plans[index], report) for index in run)
                )
            else:
                batches = groupby(run, lambda index: offsets[index] // job_size)
                jobs = [{index: plans[index] for index in batch} for _, batch in batches]
                results = parallel_map(partial(self._run_job, function), jobs, _STAGE, report, expected_seconds=0)
            for result in results:
                yield result
                done += job_size

    def _run_job[Result](self, function: Callable[[list[Arrays]], Result], plans: dict[int, SegmentPlan]) -> Result:
        return function([*chunk for index, plan in plans.items() for chunk in self._iter_chunks(index, *plan)])

    def _iter_chunks(
        self, plan_index: int, recording: Recording, intervals: Sequence[Interval], progress: Progress = no_progress
    ) -> Iterator[list[Arrays]]:
        """Yield the segments that have sound, a chunk at a time. The file is opened only if the cache lacks one."""
        store = self._feature_store
        with ExitStack() as resources:
            decoder = None
            for batch in iter_batches(len(intervals), _CHUNK_SIZE):
                chunk = intervals[batch]
                key = f"{self._key_prefix}-{compute_digest([recording.audio_identity[:3], chunk])[:32]}"
                if (segments := store.get_features(key, len(chunk))) is None:
                    decoder = decoder or resources.enter_context(closing(self._open_decoder(recording, progress)))
                    extract = partial(self._extract_segment, recording)
                    segments = list(parallel_map(extract, map(decoder.read, chunk), _STAGE, progress))
                    store.put_features(key, segments)
                yield [
                    {"plan_index": np.array(plan_index), "interval": np.array(interval), **segment}
                    for interval, segment in zip(chunk, segments, strict=True)
                    if segment
                ]

    def _open_decoder(self, recording: Recording, progress: Progress) -> IntervalDecoder:
        self._recording_store.require_intact(recording)
        sample_rate = self._get_decoding_rate(recording)
        return IntervalDecoder(self._recording_store.iter_blocks(recording, sample_rate, progress), sample_rate)

    def _get_decoding_rate(self, recording: Recording) -> int:
        """A simulated codec gets the signal at the questioned file's sample rate, before any other resampling."""
        condition = self._condition
        return condition.codec_sample_rate if needs_transcoding(recording, condition) else condition.sample_rate

    def _extract_segment(self, recording: Recording, samples: Array) -> Arrays:
        """Return the arrays of every extractor, or none if the segment has too little sound."""
        condition = self._condition
        sample_rate = self._get_decoding_rate(recording)
        samples = remove_digital_silence(samples, sample_rate)
        if (duration := len(samples) / sample_rate) < MIN_SEGMENT_DURATION:
            return {}
        if needs_transcoding(recording, condition):
            samples = transcode_samples(
                samples, sample_rate, family=condition.codec, bit_rate=condition.bit_rate, codec_rate=sample_rate
            )
            samples = resample_samples(samples, sample_rate, condition.sample_rate)
        arrays = {**extractor.extract(samples, condition) for extractor in self._extractors}
        return arrays | {"duration": np.array(duration)}


def _tabulate_segments(reduce: Reducer | None, segments: list[Arrays]) -> Arrays:
    if not segments:
        return {}
    columns = reduce(segments) if reduce else {}
    return stack_rows([{k: v for k, v in segment.items() if k != "frames"} for segment in segments]) | columns


class IntervalDecoder:
    """Reads intervals in time order from a stream of blocks, holding only the current one."""

    def __init__(self, blocks: Generator[Array], sample_rate: int) -> None:
        self._blocks = blocks
        self._sample_rate = sample_rate
        self._buffer: Array = np.empty(0, np.float32)
        self._offset = 0  # of the buffer's first sample

    def read(self, interval: Interval) -> Array:
        """Return the samples of `interval`, which must not start before the previous one."""
        first, last = (round(time * self._sample_rate) for time in interval)
        while self._offset + len(self._buffer) < last and (block := next(self._blocks, None)) is not None:
            skipped = min(first - self._offset, len(self._buffer))
            self._buffer = np.concatenate([self._buffer[skipped:], block])
            self._offset += skipped
        return self._buffer[first - self._offset : last - self._offset]

    def close(self) -> None:
        """Close the stream."""
        self._blocks.close()
