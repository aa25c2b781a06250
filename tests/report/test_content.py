import copy
import io
import re

import pytest

from forensic_core.case.analysis_store import AnalysisResult
from forensic_core.case.details import CustodyEntry
from forensic_core.case.finding import SegmentResult
from forensic_core.case.recording import Exclusion
from forensic_core.errors import EarmarkError
from forensic_core.evaluation.codes import DesignWarning, Message, ReasonCode, Status, WarningCode
from forensic_core.models.recipe import RECIPES
from forensic_core.progress import no_progress
from forensic_core.report.analysis_section import AnalysisSection
from forensic_core.report.blocks import Heading, Paragraph
from forensic_core.report.content import OPTIONAL_SECTIONS, build_report, get_other_sections
from forensic_core.report.context import ReportOptions, build_context
from forensic_core.report.formatting import format_percent, format_rate
from forensic_core.report.pdf import render_pdf
from forensic_core.report.sections.analyses import ANALYSIS_SECTIONS
from forensic_core.report.word import render_docx
from forensic_core.text.findings import get_headline
from forensic_core.workflow import details, edit
from forensic_core.workflow.identify import identify
from forensic_core.workflow.model_transfer import export_model, import_model
from forensic_core.workflow.train import train
from report.readers import (
    REPORT_DATE,
    create_image,
    get_charts,
    get_figure_texts,
    get_section_text,
    get_text,
    read_docx_text,
    read_pdf_pages,
    strip_whitespace,
)

ERROR_RATES = "How often the method is wrong on this material"
MINIMAL = ReportOptions(date=REPORT_DATE, omitted_sections=list(OPTIONAL_SECTIONS))


def read_context(case, model_name="m"):
    if model_name:
        identify(case, model_name)
    return build_context(case, model_name, ReportOptions(date=REPORT_DATE))


def replace_finding(context, **changes):
    exhibit = context.exhibits[0]
    return copy.replace(
        context, exhibits=[copy.replace(exhibit, finding=copy.replace(exhibit.finding, **changes))], analyses={}
    )


def repeat_exhibits(context, count):
    exhibits = [copy.replace(context.exhibits[index % 3], number=f"Q{index + 1}") for index in range(count)]
    return copy.replace(context, exhibits=exhibits)


def test_error_rates_and_limits_cannot_be_omitted(context):
    minimal = copy.replace(context, options=MINIMAL)
    headings = {block.text for block in build_report(minimal).blocks if isinstance(block, Heading)}
    assert {ERROR_RATES, "Validation", "Design check", "Limits of the method"} <= headings
    assert headings.isdisjoint(OPTIONAL_SECTIONS.values())
    assert "--omit plots" in get_text(minimal)
    with pytest.raises(EarmarkError, match="no optional section 'limits'"):
        get_other_sections(["limits"])


def test_error_rates_are_those_of_each_group(context):
    (group,) = context.groups
    other = copy.replace(group, number=2, metrics=copy.replace(group.metrics, wrong_support_rate=0.383))
    assert "a wrong candidate in 38.3%" in get_section_text(copy.replace(context, groups=[other]), ERROR_RATES)
    table = get_section_text(copy.replace(context, groups=[group, other]), ERROR_RATES)
    assert "38.3%" in table
    assert format_rate(group.metrics.false_alarm) in table


@pytest.mark.parametrize("group_count", [1, 2])
def test_single_candidate_report_mentions_no_rival(identified, group_count):
    train(identified, "device", RECIPES["auto"], "single", candidates=["phone A"])
    identified.models.remove_model("m")
    context = read_context(identified, "single")
    group = context.groups[0]
    group = copy.replace(group, metrics=copy.replace(group.metrics, wrong_support_rate=0.383))
    exhibits = [copy.replace(exhibit, other_results=()) for exhibit in context.exhibits]
    report = build_report(copy.replace(context, groups=[group] * group_count, exhibits=exhibits, analyses={}))
    for text in (
        "".join(read_pdf_pages(io.BytesIO(render_pdf(report, no_progress)))),
        read_docx_text(io.BytesIO(render_docx(report, no_progress))),
    ):
        assert strip_whitespace(format_rate(group.metrics.false_alarm)) in text
        assert re.findall(r"38\.3%|[Ww]rongcandidate|othercandidate|everycandidate|[Rr]ank", text) == []


@pytest.mark.parametrize("group_count", [1, 2])
@pytest.mark.parametrize("status", [Status.UNKNOWN_SOURCE, Status.INCONCLUSIVE])
def test_unknown_source_finding_puts_the_misleading_rate_on_the_first_page(context, status, group_count):
    (group,) = context.groups
    group = copy.replace(group, metrics=copy.replace(group.metrics, misleading_same_source=0.383))
    context = replace_finding(context, status=status, supported=None, reason=Message(ReasonCode.LOW_RATIO))
    text = get_section_text(copy.replace(context, groups=[group] * group_count), ERROR_RATES)
    assert ("38.3%" in text) == (status == Status.UNKNOWN_SOURCE)


@pytest.mark.parametrize(
    ("upper_bounds", "expected"),
    [([1.0], []), ([0.6], ["No candidate could be supported"]), ([0.6, 1.2], ["every ratio for Q1"])],
)
def test_first_page_explains_a_cap_that_prevents_support(context, upper_bounds, expected):
    (group,) = context.groups
    groups = [copy.replace(group, calibration=copy.replace(group.calibration, upper=upper)) for upper in upper_bounds]
    text = get_section_text(copy.replace(context, groups=groups), ERROR_RATES)
    assert re.findall("No candidate could be supported|every ratio for Q1", text) == expected


def test_unlabelled_population_is_not_counted_as_zero_devices(context):
    model = copy.replace(context.model, card=copy.replace(context.model.card, background_source_count=0))
    text = get_section_text(copy.replace(context, model=model), "The question")
    assert "24 background recordings, none labelled with its device." in text


@pytest.mark.parametrize("exhibit_count", [3, 45])
def test_ratio_column_is_omitted_if_no_candidate_is_supported(context, exhibit_count):
    context = replace_finding(context, status=Status.INCONCLUSIVE, supported=None, reason=Message(ReasonCode.LOW_RATIO))
    context = copy.replace(context, exhibits=list(context.exhibits) * exhibit_count)
    assert "Likelihood ratio" not in get_section_text(context, "Summary of findings")
    assert "\nRatio\n" not in get_section_text(context, "Observations")


def test_validation_shows_cross_validation_and_test_results(context):
    (group,) = context.groups
    evaluation = copy.replace(group.evaluation, test_validation=group.evaluation.validation)
    group = copy.replace(group, evaluation=evaluation, test_metrics=copy.replace(group.metrics, cllr=0.987))
    text = get_section_text(copy.replace(context, groups=[group]), "Validation")
    assert "Cross-validation\nTest recordings" in text
    assert f"Cllr\n{group.metrics.cllr:.3f}\n0.987\nCllr-min" in text


def test_first_page_cautions_when_accuracy_is_inflated(context):
    warning = DesignWarning(code=WarningCode.ONE_SESSION, names=("phone A",), withheld=("phone A",), accepted="Urgent")
    assert "Caution." not in get_section_text(copy.replace(context, warnings=[warning]), ERROR_RATES)
    inflated = copy.replace(context, warnings=[copy.replace(warning, inflates_accuracy=True)])
    assert "Caution." in get_section_text(inflated, ERROR_RATES)
    assert "Urgent" in get_section_text(inflated, "Design check")


def test_removed_model_is_still_disclosed(identified):
    train(identified, "device", identified.models.load_model("m").card.recipe, "discarded")
    identify(identified, "discarded")
    identified.models.remove_model("discarded")
    assert get_section_text(read_context(identified), "Observations").count("discarded") == 3


def test_conflicting_model_is_announced_on_the_first_page(context):
    exhibit, *others = context.exhibits
    card = copy.replace(context.model.card, name="rival")
    conflict = copy.replace(
        exhibit.finding, status=Status.NOT_EVALUATED, supported=None, reason=Message(ReasonCode.OUTLIER)
    )
    for finding in (exhibit.finding, conflict):
        modified = copy.replace(context, exhibits=[copy.replace(exhibit, other_results=[(card, finding)]), *others])
        assert ("differ for Q1" in get_section_text(modified, "Summary of findings")) == (finding is conflict)
        assert get_headline(finding) in get_section_text(modified, "Observations")


@pytest.mark.parametrize(("candidate", "is_conflict"), [("phone A", True), ("phone B", False)])
def test_evidence_against_another_candidate_is_no_conflict(context, candidate, is_conflict):
    exhibit, *others = context.exhibits
    assert exhibit.finding.supported == "phone A"
    card = copy.replace(context.model.card, name="single", candidates=(candidate,))
    finding = copy.replace(exhibit.finding, status=Status.UNKNOWN_SOURCE, supported=None)
    context = copy.replace(context, exhibits=[copy.replace(exhibit, other_results=[(card, finding)]), *others])
    assert ("differ for Q1" in get_section_text(context, "Summary of findings")) == is_conflict


def test_details_are_printed_and_opinion_is_separate_from_observations(identified):
    recording_id = identified.get_recordings_by_role("questioned")[0].id
    fields = ("instructing_party", "instruction", "laboratory_address", "qualifications", "declaration", "reviewer")
    details.update_case_details(identified, **{name: f"<{name}>" for name in fields})
    details.update_exhibit_details(identified, recording_id, number="JS/1", received_from="<sender>", opinion="<view>")
    details.add_custody_entry(identified, recording_id, CustodyEntry(time="2027-01-04", received_by="<custodian>"))
    details.update_candidate_details(identified, "device", "phone B", make="<make>", serial_number="<serial>")
    context = read_context(identified)
    text = get_text(context)
    for expected in (*fields, "sender", "custodian", "make", "serial", "view"):
        assert text.count(f"<{expected}>") == 1, expected
    assert "<view>" in get_section_text(context, "The examiner's opinion")
    assert "JS/1" in get_section_text(context, "Summary of findings")


def test_hashes_of_references_and_resources_are_printed(context):
    hashes = {"speaker model": "a" * 64, "built-in statistics": "b" * 64, "population phones": "c" * 64}
    model = copy.replace(context.model, card=copy.replace(context.model.card, resource_hashes=hashes))
    text = get_text(copy.replace(context, model=model))
    references = context.case.get_recordings_by_role("reference")
    assert all(text.count(sha256) == 1 for sha256 in [*hashes.values(), *(item.sha256 for item in references)])


def test_exclusions_are_listed_and_drawn(identified):
    edit.set_exclusions(identified, identified.recordings[-1].id, [Exclusion(start=0, stop=2.4, reason="a door slam")])
    context = read_context(identified)
    assert "0.00 s to 2.40 s (a door slam)" in get_section_text(context, "Observations")
    (chart,) = (chart for chart in get_charts(context) if "hatched" in chart.caption)
    assert "Frequency, kHz" in get_figure_texts(chart.plot)


def test_case_without_questioned_recordings_reports_the_validation(identified):
    edit.remove_recordings(identified, [recording.id for recording in identified.get_recordings_by_role("questioned")])
    context = read_context(identified)
    assert "there are no findings" in get_text(context)
    assert "95% interval" in get_section_text(context, ERROR_RATES)


def test_imported_model_cannot_be_retrained(identified, case, tmp_path):
    export_model(identified, "m", tmp_path / "model")
    edit.remove_recordings(case, [recording.id for recording in case.recordings if recording.role != "questioned"])
    import_model(case, tmp_path / "model")
    text = get_text(read_context(case))
    assert "the case that the model came from" in text
    assert "--retrain" not in text


def test_report_without_model_discloses_existing_findings(identified):
    context = read_context(identified, None)
    assert "gives no likelihood ratio" in get_section_text(context, "Summary")
    assert get_headline(identify(identified, "m")[0]) in get_section_text(context, "Observations")
    assert not get_section_text(context, "Validation")


def test_registered_analysis_adds_section_summary_and_observations(case, monkeypatch):
    section = AnalysisSection(
        title="Loudness",
        build_blocks=lambda context, results: [Paragraph(f"Peak {results[0].payload}")],
        summarize=lambda context, results: "One file is loud.",
        describe_exhibit=lambda context, results, recording: [f"{recording.path} was measured."],
    )
    monkeypatch.setitem(ANALYSIS_SECTIONS, "loudness", section)
    result = AnalysisResult(analysis="loudness", parameters={}, recording_ids=(1,), input_digest="", payload=-3)
    context = copy.replace(read_context(case, None), analyses={"loudness": [result]})
    assert get_section_text(context, "Loudness") == "Peak -3"
    assert "One file is loud." in get_section_text(context, "Summary")
    assert "q-a.wav was measured." in get_section_text(context, "Observations")
    assert "q-a.wav was measured." in get_section_text(repeat_exhibits(context, 40), "Observations")


@pytest.mark.parametrize(("best", "log10_lr", "is_drawn"), [("phone A", 0.9, False), ("phone D", -1, True)])
def test_timeline_is_drawn_only_where_support_varies(context, best, log10_lr, is_drawn):
    timeline = (
        SegmentResult(start=0, stop=5, best="phone A", best_log10_lr=1, leader_log10_lr=1),
        SegmentResult(start=5, stop=10, best="phone A", best_log10_lr=None, leader_log10_lr=None),
        SegmentResult(start=10, stop=15, best=best, best_log10_lr=0.9, leader_log10_lr=log10_lr),
    )
    charts = [
        chart for chart in get_charts(replace_finding(context, timeline=timeline)) if "each segment" in chart.caption
    ]
    assert len(charts) == is_drawn
    assert all("phone D, where it ranks first" in get_figure_texts(chart.plot) for chart in charts)


def test_many_exhibits_get_a_row_each_and_a_block_on_request(context):
    context = repeat_exhibits(context, 45)
    assert not any("spectrogram" in chart.caption for chart in get_charts(context))
    expanded = copy.replace(context, options=copy.replace(context.options, all_exhibits=True))
    assert sum("spectrogram" in chart.caption for chart in get_charts(expanded)) == 45
    text = strip_whitespace(get_section_text(context, "Observations"))
    for exhibit in context.exhibits:
        assert strip_whitespace(f"{exhibit.number}{exhibit.name}{get_headline(exhibit.finding)}") in text
        assert f"{exhibit.number}{exhibit.recording.path}{exhibit.recording.sha256}" in text


@pytest.mark.parametrize(("exhibit_count", "group_count"), [(6, 1), (40, 9)])
def test_error_rates_fit_on_a_full_first_page(context, exhibit_count, group_count):
    details.update_case_details(context.case, number="26/041", title="A title " * 12, synthetic=True)
    context.case.add_picture("logo", create_image())
    context = copy.replace(
        repeat_exhibits(context, exhibit_count),
        options=MINIMAL,
        groups=list(context.groups) * group_count,
        warnings=[DesignWarning(code=WarningCode.NO_SESSIONS, inflates_accuracy=True)],
    )
    assert "Caution." in read_pdf_pages(io.BytesIO(render_pdf(build_report(context), no_progress)))[0]


def test_rare_error_is_never_rounded_to_zero():
    assert [format_percent(value) for value in (0, 0.0001, 0.25, 0.9999)] == ["0%", "under 0.1%", "25.0%", "over 99.9%"]
