import shutil
from copy import replace
from functools import cache

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from forensic_core.audio import alignment
from forensic_core.audio.codecs import resample_samples, transcode_samples
from forensic_core.audio.decode import read
from forensic_core.audio.fingerprint import FingerprintAccumulator, compute_fingerprint
from forensic_core.case.case import Case
from forensic_core.case.recording import Exclusion
from forensic_core.pipeline import duplicates
from forensic_core.pipeline.duplicates import find_copies, find_duplicate_pairs
from forensic_core.workflow.add import add
from forensic_core.workflow.requests import ImportRequest
from forensic_resources import RESOURCE_DIRECTORY

SAMPLE_RATE = 16_000


@cache
def load_recording():
    """Return 20 s of speech with a noise floor."""
    samples = read(RESOURCE_DIRECTORY / "speech" / "john.opus", channel=0, rate=SAMPLE_RATE, stop=20)
    return add_noise(0.5 * samples, seed=0)


def add_noise(samples, seed):
    return samples + 2e-4 * np.random.default_rng(seed).standard_normal(len(samples), np.float32)


def get_excerpt(start=5.003, duration=3.0):
    return load_recording()[round(start * SAMPLE_RATE) :][: round(duration * SAMPLE_RATE)]


def transcode(samples, family, bit_rate, codec_rate=SAMPLE_RATE):
    return transcode_samples(samples, SAMPLE_RATE, family=family, bit_rate=bit_rate, codec_rate=codec_rate)


@pytest.fixture
def empty_case(tmp_path):
    with Case.create(tmp_path / "case") as case:
        yield case


@pytest.fixture
def add_samples(empty_case, tmp_path):
    def add_file(samples, sample_rate=SAMPLE_RATE, subtype="PCM_16"):
        path = tmp_path / f"{len(empty_case.recordings)}.wav"
        soundfile.write(path, resample_samples(samples, SAMPLE_RATE, sample_rate), sample_rate, subtype)
        (recording,) = add(empty_case, [ImportRequest(path=path.name, file=path)]).added
        return recording

    return add_file


@pytest.mark.parametrize(
    ("transform", "sample_rate", "subtype"),
    [
        (lambda samples: samples, SAMPLE_RATE, "PCM_16"),
        (lambda samples: -0.1 * samples, 44_100, "PCM_16"),
        (lambda samples: samples, 8_000, "ULAW"),
        (lambda samples: samples, 8_000, "GSM610"),
        (lambda samples: transcode(samples, "mp3", 32_000), SAMPLE_RATE, "PCM_16"),
        (lambda samples: transcode(samples, "aac", 32_000, 44_100), SAMPLE_RATE, "PCM_16"),
        (lambda samples: transcode(samples, "opus", 24_000), SAMPLE_RATE, "PCM_16"),
    ],
    ids=["trimmed", "inverted_and_resampled", "mulaw", "gsm", "mp3", "aac", "opus"],
)
def test_edited_excerpt_is_a_copy(empty_case, add_samples, transform, sample_rate, subtype):
    unrelated = add_samples(load_recording()[::-1])
    original = add_samples(load_recording())
    copy = add_samples(transform(get_excerpt()), sample_rate, subtype)
    assert find_duplicate_pairs(empty_case, [copy, unrelated, original]) == [(original.id, copy.id)]
    assert find_copies(empty_case, [copy, unrelated], [original]) == {copy.id: original.id}


def test_shared_part_of_a_spliced_recording_is_found(empty_case, add_samples):
    other = load_recording()[::-1]
    original = add_samples(load_recording())
    spliced = add_samples(np.concatenate([other[:100_000], get_excerpt(duration=8), other[100_000:200_000]]))
    assert find_copies(empty_case, [spliced], [original]) == {spliced.id: original.id}


@pytest.mark.parametrize(("response_length", "response_gain"), [(64, 0.25), (6400, 0.4)], ids=["microphone", "room"])
def test_simultaneous_recordings_are_not_duplicates(empty_case, add_samples, response_length, response_gain):
    for seed in range(1, 5):
        response = np.random.default_rng(seed).standard_normal(response_length)
        response *= np.logspace(0, -3, response_length)  # a decay of 60 dB
        response *= response_gain / np.linalg.norm(response)
        response[0] = 1
        add_samples(add_noise(fftconvolve(get_excerpt(duration=5), response), seed))
    assert find_duplicate_pairs(empty_case, empty_case.recordings) == []


def test_all_pass_filter_is_not_a_copy(empty_case, add_samples):
    """The magnitude response is flat, so only the waveform comparison can reject the pair."""
    spectrum = np.fft.rfft(get_excerpt())
    filtered = np.fft.irfft(spectrum * np.exp(0.4j * np.sin(np.linspace(0, 40, len(spectrum)))))
    add_samples(get_excerpt())
    add_samples(transcode(filtered, "opus", 24_000))
    assert find_duplicate_pairs(empty_case, empty_case.recordings) == []


def test_independent_noises_are_not_duplicates_but_their_copies_are(empty_case, add_samples):
    noises = 0.05 * np.random.default_rng(0).standard_normal((6, 4 * SAMPLE_RATE))
    originals = [add_samples(noise) for noise in noises]
    copy = add_samples(0.5 * noises[2, 777:])
    assert find_duplicate_pairs(empty_case, empty_case.recordings) == [(originals[2].id, copy.id)]


def test_many_copies_of_two_simultaneous_recordings_form_two_groups(empty_case, add_samples, monkeypatch):
    monkeypatch.setattr(alignment, "_MATCH_BUDGET", 0)
    originals = get_excerpt(), np.convolve(get_excerpt(), [1, -0.7], "same")
    recordings = [add_samples((0.5 + index / 200) * originals[index % 2]) for index in range(80)]
    calls = []
    compare_levels = duplicates.compare_levels
    monkeypatch.setattr(duplicates, "compare_levels", lambda *args: calls.append(None) or compare_levels(*args))
    pairs = np.array(find_duplicate_pairs(empty_case, recordings)) - recordings[0].id
    _, groups = connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(80, 80)), directed=False)
    assert groups.tolist() == [0, 1] * 40
    assert len(calls) < 10 * len(recordings)


def test_result_is_cached_and_a_read_only_case_uses_the_cache(empty_case, add_samples, monkeypatch):
    recordings = [add_samples(gain * get_excerpt()) for gain in (1, 0.8, 0.6)]
    pairs = find_duplicate_pairs(empty_case, recordings)
    monkeypatch.setattr("forensic_core.pipeline.fingerprints.fingerprint_channel", None)
    cached_paths = set(empty_case.feature_store.directory.iterdir())
    with Case.open(empty_case.directory, write=False) as case:
        assert find_duplicate_pairs(case, recordings[:2]) == pairs[:1]
        monkeypatch.setattr(duplicates, "find_alignments", None)
        assert find_duplicate_pairs(case, recordings) == pairs
    assert set(empty_case.feature_store.directory.iterdir()) == cached_paths


def test_three_copies_give_every_pair(empty_case, add_samples):
    first, second, third = (add_samples(gain * get_excerpt()).id for gain in (1, 0.8, 0.6))
    assert find_duplicate_pairs(empty_case, empty_case.recordings) == [(first, second), (first, third), (second, third)]


def test_identical_clips_too_short_for_keys_are_duplicates(empty_case, add_samples):
    first, second = (add_samples(get_excerpt(duration=0.01)) for _ in range(2))
    assert find_duplicate_pairs(empty_case, [first, second]) == [(first.id, second.id)]
    assert find_copies(empty_case, [second], [first]) == {second.id: first.id}
    assert find_copies(empty_case, [first], [first]) == find_copies(empty_case, [first], []) == {}


def test_excluded_audio_is_not_compared(empty_case, add_samples):
    original = add_samples(load_recording())
    copy = add_samples(get_excerpt())
    head = replace(original, exclusions=(Exclusion(10, 20, "second region"),))
    tail = replace(original, id=99, exclusions=(Exclusion(0, 10, "first region"),))
    assert find_duplicate_pairs(empty_case, [head, tail, copy]) == [(head.id, copy.id)]


def test_deleting_the_cache_changes_no_result(empty_case, add_samples):
    original = add_samples(load_recording())
    copy = add_samples(get_excerpt())
    assert find_duplicate_pairs(empty_case, [original, copy]) == [(original.id, copy.id)]
    shutil.rmtree(empty_case.feature_store.directory)
    assert find_duplicate_pairs(empty_case, [original, copy]) == [(original.id, copy.id)]


def test_fingerprint_does_not_depend_on_block_length():
    accumulator = FingerprintAccumulator()
    for block in np.array_split(load_recording(), 7):
        accumulator.add_samples(block, SAMPLE_RATE)
    expected = compute_fingerprint(load_recording(), SAMPLE_RATE)
    assert np.abs(accumulator.compute_fingerprint().levels.astype(int) - expected.levels).max() <= 1
