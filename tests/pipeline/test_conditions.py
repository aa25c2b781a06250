"""The coding under which references are prepared."""

import pytest
from msgspec.structs import replace

from forensic_core.pipeline.conditions import Coding, get_coding


@pytest.mark.parametrize(
    ("measured", "expected"),
    [(6_000, 8_000), (11_200, 12_000), (14_500, 16_000), (22_400, 24_000), (24_100, 24_000), (40_000, 32_000)],
)
def test_common_voice_note_bit_rates_are_simulated_at_their_own_step(case, measured, expected):
    recording = case.recordings[0]
    recording = replace(recording, audio_info=replace(recording.audio_info, codec="opus", bit_rate=measured))
    assert get_coding(recording) == Coding("opus", expected)
