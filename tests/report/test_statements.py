"""What the report may and may not say about a finding, over every status, reason, note and design warning."""

import copy
import re

import pytest

from forensic_core.case.finding import CandidateResult
from forensic_core.evaluation.codes import (
    DesignWarning,
    Message,
    NoteCode,
    ReasonCode,
    RequirementCode,
    Status,
    WarningCode,
)
from forensic_core.report.context import MAX_DETAILED_EXHIBITS, ReportOptions, build_context
from forensic_core.text.design import describe_remedy
from forensic_core.text.findings import describe_finding, describe_requirements, get_headline
from forensic_core.workflow.details import update_case_details
from forensic_core.workflow.report import prepare_report
from report.readers import REPORT_DATE, get_charts, get_section_text, get_text

PROHIBITED_CLAIMS = re.compile(
    r"match|certain|authentic|admissib|complian|at least [\d,]+ times|evidence (?:is )?against", re.IGNORECASE
)
OBSOLETE_TERMS = re.compile(r"flatter|stands? clear|\bpieces?\b|\bstretch|how common|would lift", re.IGNORECASE)
STRENGTH = re.compile(r"(weak|moderate|strong) support")
INCONCLUSIVE_REASONS = (
    ReasonCode.LOW_RATIO,
    ReasonCode.LOW_BOUND,
    ReasonCode.FALSE_ALARM_LIMIT,
    ReasonCode.CLOSE_RIVAL,
)
REASONS = [None, *(code for code in ReasonCode if code != ReasonCode.FORMAT_1_TEXT)]


def create_finding(template, reason):
    """Return `template` with the status, ratios and reason that the decision rule would give for `reason`."""
    if reason is None:
        status, log10_lr = Status.SUPPORTED, 1.5
    elif reason == ReasonCode.AGAINST_ALL:
        status, log10_lr = Status.UNKNOWN_SOURCE, -1.2
    elif reason in INCONCLUSIVE_REASONS:
        status, log10_lr = Status.INCONCLUSIVE, 0.7 if reason in INCONCLUSIVE_REASONS[:2] else 1.3
    else:
        status, log10_lr = Status.NOT_EVALUATED, None
    ranking = (
        CandidateResult(label="phone B", score=2, log10_lr=log10_lr, bounded=reason is None),
        CandidateResult(label="phone A", score=1, log10_lr=log10_lr and -1.4),
    )
    return copy.replace(
        template,
        status=status,
        ranking=ranking,
        supported=None if reason else "phone B",
        reason=reason and Message(reason, ("no-rooms",), (1.0,)),
        notes=(),
        requirements=(Message(RequirementCode.UNKNOWN_SOURCES, values=(3,)),),
        timeline=(),
    )


def replace_findings(context, reasons):
    template = context.exhibits[0]
    exhibits = [
        copy.replace(template, number=f"Q{number}", finding=create_finding(template.finding, reason))
        for number, reason in enumerate(reasons, 1)
    ]
    evaluated = [exhibit for exhibit in exhibits if exhibit.finding.status != Status.NOT_EVALUATED]
    groups = [copy.replace(context.groups[0], exhibits=evaluated)]
    return copy.replace(context, exhibits=exhibits, groups=groups, analyses={})


@pytest.mark.parametrize("count", [1, MAX_DETAILED_EXHIBITS + 1])
def test_no_statement_contradicts_the_status(context, count):
    for reason in REASONS:
        modified = replace_findings(context, [reason] * count)
        finding = modified.exhibits[0].finding
        text = get_text(modified)
        assert get_headline(finding) in text, reason
        assert bool(STRENGTH.search(text)) == (finding.status == Status.SUPPORTED), reason
        statements = get_section_text(modified, "Summary of findings") + get_section_text(modified, "Observations")
        assert ("away from every candidate" in statements) == (finding.status == Status.UNKNOWN_SOURCE), reason
        assert ("It excludes no candidate" in text) == (finding.status == Status.NOT_EVALUATED), reason
        if finding.status == Status.NOT_EVALUATED:
            assert "Likelihood ratio" not in get_section_text(modified, "Observations"), reason
            assert not any("its score" in chart.caption for chart in get_charts(modified)), reason


def test_each_status_has_its_own_headline_and_each_sentence_appears_once(context):
    modified = replace_findings(context, [None, ReasonCode.LOW_RATIO, ReasonCode.AGAINST_ALL, ReasonCode.CLIPPED])
    findings = [exhibit.finding for exhibit in modified.exhibits]
    assert len({get_headline(finding).split()[0] for finding in findings}) == len(Status)
    for finding in findings:
        assert get_headline(finding) in get_section_text(modified, "Summary of findings")
        assert get_text(modified).count(describe_finding(finding, "device", context.case.details.scale)) == 1


@pytest.mark.parametrize("question", ["open", "closed"])
def test_report_makes_no_prohibited_claim_and_gives_no_advice(identified, question):
    update_case_details(identified, question=question)
    prepare_report(identified, "m")
    real_context = build_context(identified, "m", ReportOptions(date=REPORT_DATE))
    context = replace_findings(real_context, REASONS)
    first, *others = context.exhibits
    notes = tuple(Message(code, ("aac",), (1, 2)) for code in NoteCode if code != NoteCode.FORMAT_1_TEXT)
    warnings = [
        DesignWarning(code=code, names=("phone A",), values=(3, 5), column="room", withheld=("phone A",))
        for code in WarningCode
        if code != WarningCode.FORMAT_1_TEXT
    ]
    first = copy.replace(first, finding=copy.replace(first.finding, notes=notes))
    text = get_text(real_context) + get_text(copy.replace(context, exhibits=[first, *others], warnings=warnings))
    assert PROHIBITED_CLAIMS.findall(text) == []
    assert OBSOLETE_TERMS.findall(text) == []
    advice = [*describe_requirements(first.finding, "device"), *(describe_remedy(item, "device") for item in warnings)]
    assert [sentence for sentence in advice if len(sentence) > 20 and sentence in text] == []
    assert ("assumed to be among the candidates" in text) == (question == "closed")
