"""Training and its validation."""

from copy import replace

import numpy as np
import pytest

from conftest import FAST_RECIPE
from forensic_core import concurrency
from forensic_core.case.case import Case
from forensic_core.case.recording import Exclusion, Role
from forensic_core.case.recording_store import RecordingStore
from forensic_core.errors import Cancelled, EarmarkError
from forensic_core.evaluation.codes import ReasonCode, RequirementCode, Status
from forensic_core.models.methods import Method
from forensic_core.models.recipe import RECIPES
from forensic_core.pipeline import training_set
from forensic_core.workflow import edit
from forensic_core.workflow.add import add
from forensic_core.workflow.design import check_design, is_out_of_date
from forensic_core.workflow.identify import identify
from forensic_core.workflow.requests import apply_defaults, from_paths, from_sheet
from forensic_core.workflow.train import train
from synthetic import TRUTH, write_clip

AUTO = RECIPES["auto"]
SMALL_RECIPES = {
    name: recipe.with_settings({"components": 4}) for name, recipe in RECIPES.items() if recipe.feature != "neural"
}


def find_ids(case, role="reference", **labels):
    return [item.id for item in case.get_recordings_by_role(role) if labels.items() <= item.labels.items()]


def get_supported(case, name):
    return {finding.path: finding.supported for finding in identify(case, name)}


def get_keys(warnings):
    return [warning.key for warning in warnings]


@pytest.mark.parametrize("name", SMALL_RECIPES)
def test_every_recipe_ranks_the_true_device_first_once_saved(case, name):
    assert train(case, "device", SMALL_RECIPES[name], "m").card.accuracy.fraction > 0.85
    best = {finding.path: finding.ranking[0].label for finding in identify(case, "m")}
    assert all(best[path] == device for path, device in TRUTH.items() if device)


@pytest.mark.parametrize("name", ["auto", "gsv-rfda-svm", "ivector-plda"])
def test_shuffled_labels_give_chance_accuracy_and_no_support(case, name):
    references = case.get_recordings_by_role("reference")
    shuffled = np.random.default_rng(3).permutation([item.get_label("device") for item in references])
    edit.set_labels(case, {item.id: {"device": str(label)} for item, label in zip(references, shuffled, strict=True)})
    assert 0.08 < train(case, "device", SMALL_RECIPES[name], "m").card.accuracy.fraction < 0.42  # 1/4, within 3 sigma
    assert set(get_supported(case, "m").values()) == {None}


@pytest.mark.parametrize("recipe", [AUTO, FAST_RECIPE], ids=str)
def test_one_reference_and_a_background_give_a_ratio(case, recipe):
    edit.remove_recordings(case, find_ids(case)[1:])
    train(case, "device", recipe, "m")
    same, different, _ = identify(case, "m")
    assert same.ranking[0].log10_lr > 0 > different.ranking[0].log10_lr


@pytest.mark.parametrize("name", ["auto", "gsv-rfda-svm", "ivector-plda"])
@pytest.mark.parametrize("candidate_count", [1, 2])
def test_one_reference_each_without_background_ranks_and_lists_what_is_missing(case, name, candidate_count):
    kept = find_ids(case)[::16][:candidate_count]
    edit.remove_recordings(case, sorted({*find_ids(case), *find_ids(case, "background")} - set(kept)))
    train(case, "device", SMALL_RECIPES[name], "m")
    finding = identify(case, "m")[0]
    assert finding.status == Status.NOT_EVALUATED
    assert [result.log10_lr for result in finding.ranking] == [None] * candidate_count
    assert RequirementCode.UNKNOWN_SOURCES in [requirement.code for requirement in finding.requirements]


def test_chosen_candidate_is_compared_with_the_other_references_as_background(case):
    card = train(case, "device", AUTO, "m", candidates=["phone C"]).card
    assert (card.candidates, card.background_source_count, is_out_of_date(case, card)) == (("phone C",), 15, False)
    assert get_supported(case, "m") == {"q-a.wav": None, "q-c.wav": "phone C", "q-stranger.wav": None}
    with pytest.raises(EarmarkError, match="No reference has the device 'phone Z'"):
        train(case, "device", AUTO, "other", candidates=["phone Z"])


@pytest.mark.parametrize("recipe", [AUTO, FAST_RECIPE], ids=str)
def test_order_of_import_changes_no_result(case, sheet, tmp_path, recipe):
    train(case, "device", recipe, "m")
    with Case.create(tmp_path / "reversed") as reversed_case:
        add(reversed_case, from_sheet(sheet)[::-1])
        train(reversed_case, "device", recipe, "m")
        assert [item.ranking for item in identify(reversed_case, "m")[::-1]] == [
            item.ranking for item in identify(case, "m")
        ]


@pytest.mark.parametrize(("target", "split_by"), [("speaker", ("session",)), ("session", ("time",))])
def test_other_targets_have_their_own_split(case, target, split_by):
    card = train(case, target, AUTO, "m").card
    assert (card.accuracy.split_by, len(card.candidates)) == (split_by, 4)


def test_without_a_background_no_held_out_segment_trains_the_ubm(case, monkeypatch):
    edit.remove_recordings(case, find_ids(case, "background"))
    counts = []
    fit_encoder = Method.fit_encoder
    monkeypatch.setattr(
        Method, "fit_encoder", lambda *arguments: counts.append(len(arguments[1])) or fit_encoder(*arguments)
    )
    model = train(case, "device", FAST_RECIPE, "m")
    assert sorted(counts) == [48, 48, 48, 48, 64]
    assert model.base.points.is_held_out.sum() == 16
    assert len(identify(case, "m")[0].projected) == 3


def test_test_recording_is_reported_beside_the_cross_validation_and_changes_no_finding(case):
    edit.set_role(case, test_ids := find_ids(case)[:1], "test")
    card = train(case, "device", FAST_RECIPE, "with").card
    assert (card.accuracy.trial_count, card.test_accuracy.trial_count) == (63, 1)
    assert get_supported(case, "with") == TRUTH
    edit.remove_recordings(case, test_ids)
    train(case, "device", FAST_RECIPE, "without")
    assert [item.ranking for item in identify(case, "with")] == [item.ranking for item in identify(case, "without")]


def test_background_with_a_candidates_label_is_not_used(case):
    edit.set_role(case, find_ids(case)[:2], "background")
    card = train(case, "device", FAST_RECIPE, "m").card
    assert (card.background_count, get_keys(card.warnings)) == (24, ["background-is-candidate"])


def test_thread_count_changes_no_result(trained, monkeypatch):
    monkeypatch.setattr(concurrency, "get_worker_count", lambda: 1)
    train(trained, "device", FAST_RECIPE, "one thread")
    assert identify(trained, "one thread") == identify(trained, "m")


def test_retraining_with_another_classifier_decodes_nothing(trained, monkeypatch):
    monkeypatch.setattr(RecordingStore, "iter_blocks", None)
    assert (
        train(trained, "device", FAST_RECIPE.with_settings({"classifier": "svm"}), "again").card.accuracy.trial_count
        == 64
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda case: edit.set_role(case, [1], "test"), True),
        (lambda case: edit.set_labels(case, {1: {"speaker": "another"}}), True),
        (lambda case: edit.set_exclusions(case, 1, [Exclusion(start=0, stop=1, reason="door")]), True),
        (lambda case: edit.remove_recordings(case, find_ids(case, "background")[:1]), True),
        (lambda case: edit.remove_recordings(case, find_ids(case, "questioned")), False),
    ],
)
def test_change_to_a_training_recording_puts_the_model_out_of_date(trained, change, expected):
    card = trained.models.get_card("m")
    previous = change(trained)
    assert is_out_of_date(trained, card) == expected
    edit.restore_recordings(trained, previous)
    assert not is_out_of_date(trained, card)


def test_target_without_labels_is_named(case):
    with pytest.raises(EarmarkError, match="No reference has a room label"):
        train(case, "room", FAST_RECIPE, "m")


def test_model_name_is_never_reused(trained):
    with pytest.raises(EarmarkError, match="never change"):
        train(trained, "device", FAST_RECIPE, "m")
    assert trained.models.get_unused_name("m") == "m 2"


def test_cancelled_training_saves_no_model_and_is_logged(case):
    def cancel(stage, done, total):
        if stage == "Training and validating":
            raise Cancelled

    with pytest.raises(Cancelled):
        train(case, "device", FAST_RECIPE, "m", cancel)
    assert not case.models.get_cards()
    assert case.database.get_entries()[-1].text == "Aborted training m (gsv-plda components=4): cancelled"


def test_one_long_recording_each_gives_no_ratio_until_accepted(tmp_path):
    for device in range(3):
        write_clip(tmp_path / "seized" / f"phone {device}" / "long.wav", device, device, seconds=40)
    references = apply_defaults(from_paths([tmp_path / "seized"], ["device"]), labels={"room": "laboratory"})
    with Case.create(tmp_path / "case") as case:
        add(case, references + from_paths([write_clip(tmp_path / "q.wav", 1, 9, 4)]))
        assert train(case, "device", AUTO, "m").card.accuracy.split_by == ("time",)
        train(case, "device", AUTO, "accepted", accept={"one-parent": "They lay side by side"})
        (finding,) = identify(case, "m")
        (accepted,) = identify(case, "accepted")
    assert (finding.ranking[0].label, finding.ranking[0].log10_lr, finding.reason.names) == (
        "phone 1",
        None,
        ("one-parent",),
    )
    assert (accepted.reason.code, 10 ** accepted.ranking[0].log10_lr) == (
        ReasonCode.LOW_BOUND,
        pytest.approx(3, rel=1e-3),
    )


def test_confounded_room_gives_no_ratio_until_accepted(case):
    edit.set_labels(
        case, {item.id: {"room": item.get_label("device")} for item in case.get_recordings_by_role("reference")}
    )
    assert get_keys(check_design(case, "device", FAST_RECIPE)) == ["confounded-room"]
    train(case, "device", FAST_RECIPE, "m")
    assert {result.log10_lr for finding in identify(case, "m") for result in finding.ranking} == {None}
    train(case, "device", FAST_RECIPE, "accepted", accept={"confounded-room": "It is where each is stored"})
    assert get_supported(case, "accepted") == TRUTH


def test_closed_question_needs_a_rival(case):
    case.set_details(replace(case.details, question="closed"))
    train(case, "device", AUTO, "m", candidates=["phone A"])
    assert identify(case, "m")[0].reason.code == ReasonCode.NO_RIVAL


def test_sample_rate_of_one_candidate_narrows_the_band_for_all(case, tmp_path):
    narrowband = [write_clip(tmp_path / f"{index}.wav", 7, index, rate=8000) for index in range(4)]
    add(case, apply_defaults(from_paths(narrowband), labels={"device": "old phone"}))
    card = train(case, "device", FAST_RECIPE, "m").card
    assert (card.condition.sample_rate, card.condition.low_frequency, card.condition.high_frequency) == (
        8000,
        300,
        3400,
    )
    assert "bandwidth" in get_keys(card.warnings)


def test_largest_candidates_are_subsampled_before_decoding(case, monkeypatch):
    edit.remove_recordings(case, find_ids(case, device="phone D")[::2])
    monkeypatch.setitem(training_set.MAX_SEGMENT_COUNTS, Role.REFERENCE, 44)
    decoded_ids = set()
    iter_blocks = RecordingStore.iter_blocks
    monkeypatch.setattr(
        RecordingStore, "iter_blocks", lambda *arguments: decoded_ids.add(arguments[1].id) or iter_blocks(*arguments)
    )
    model = train(case, "device", FAST_RECIPE, "m")
    assert model.base.evaluations[0].validation.confusion.sum(axis=1).tolist() == pytest.approx([12, 12, 12, 8], abs=2)
    assert len(decoded_ids) == len(model.base.points.recording_ids) + 24
    assert "thinned" in get_keys(model.card.warnings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": "lots"}, "must be a number"),
        ({"filters": 20}, "fewer than filters"),
        ({"kernel": "cubic"}, "Choose"),
        ({"alfa": 1}, "no parameter"),
        ({"components": 1e9}, "from 1 to 128"),
        ({"rho": "nan"}, "must be a number"),
    ],
)
def test_invalid_setting_is_explained(settings, message):
    with pytest.raises(EarmarkError, match=message):
        FAST_RECIPE.with_settings(settings)


def test_surplus_background_is_never_opened_and_raises_no_warning(case, monkeypatch):
    monkeypatch.setitem(training_set.MAX_SEGMENT_COUNTS, Role.BACKGROUND, 12)
    opened_ids = set()
    require_intact = RecordingStore.require_intact
    monkeypatch.setattr(
        RecordingStore, "require_intact", lambda store, item: opened_ids.add(item.id) or require_intact(store, item)
    )
    card = train(case, "device", FAST_RECIPE, "m").card
    identify(case, "m")
    background_ids = {recording.id for recording in case.get_recordings_by_role(Role.BACKGROUND)}
    assert len(opened_ids & background_ids) == card.background_count == 12
    assert "unused" not in get_keys(card.warnings)


@pytest.mark.parametrize(("name", "expected_count"), [("gsv-svm", 8), ("ivector-svm", 24), ("auto", 24)])
def test_supervectors_use_only_the_unlabeled_background_that_the_ubm_needs(case, monkeypatch, name, expected_count):
    monkeypatch.setattr("forensic_core.models.recipe._UNLABELED_FRAMES_PER_COMPONENT", 125)
    recordings = [replace(item, labels={}) if item.role == Role.BACKGROUND else item for item in case.recordings]
    selected = training_set.TrainingSet(recordings, "device", lambda _: ())
    plans = selected.plan_segments(selected.condition, RECIPES[name])
    assert sum(map(len, plans)) == len(selected.references) + expected_count
