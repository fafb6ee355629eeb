"""From what the examiners found to a verdict, with its evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

from optimizer.judge.baseline.preparation import Prepared
from optimizer.judge.baseline.sufficiency import obstacle, shortfall
from optimizer.judge.findings import Findings, Sides
from optimizer.judge.scope import Scope
from optimizer.judge.types import (
    Assessment,
    BaselineReport,
    EntryVerdict,
    Evidence,
    Unjudged,
    Verdict,
)
from optimizer.source.change.hunks.analysis import Analysis
from optimizer.source.change.hunks.hunk import Hunk
from optimizer.source.change.hunks.statements import Statement
from optimizer.units import counted

_MOST_LISTED = 10


def unpassed(hunks: Iterable[Hunk], findings: Findings) -> list[Hunk]:
    """Those whose marks no compared call has passed."""

    def is_passed(hunk: Hunk) -> bool:
        if 0 < hunk.size < findings.largest_input:
            return True
        marks = findings.passed | findings.passed_outside if hunk.is_guard else findings.passed
        return not hunk.marks.isdisjoint(getattr(marks, hunk.side))

    return [hunk for hunk in hunks if not is_passed(hunk)]


def lacks(hunks: Iterable[Hunk], findings: Findings) -> list[str]:
    """Where further inputs would do the most good, in the words of the source alone."""
    return [
        *(hunk.lack for hunk in unpassed(hunks, findings) if hunk.marks),
        *(
            f"no input would notice {each.description} at {each.location}"
            for each in findings.untold
        ),
    ][:_MOST_LISTED]


def assessment(
    findings: Findings,
    unjudged: Sequence[Hunk],
    sides: Sides,
    analysis: Analysis,
    scope: Scope,
    prepared: Prepared | None,
) -> Assessment:
    """`prepared` is the target's, where the user named one."""
    entries = dict.fromkeys((label for label, _ in findings.obstacles), Verdict.UNVERIFIED)
    entries |= dict.fromkeys(findings.entry_points, Verdict.SAME)
    if findings.objection and (findings.objected or findings.entry_points):
        entries[findings.objected or findings.entry_points[-1]] = Verdict.DIFFERENT
    reasons = dict(findings.obstacles)
    lines = {target.label: target.first_line for target in sides.entry_points}
    lacks = {hunk.location: hunk.lack for hunk in reversed(unjudged)}
    return Assessment(
        *_verdict(findings, unjudged, analysis, is_named=prepared is not None),
        counterexample=findings.objection.counterexample if findings.objection else None,
        near_miss=findings.near_miss,
        evidence=_evidence(findings, sides, analysis, scope, prepared),
        entry_points=tuple(
            EntryVerdict(
                label,
                verdict,
                reasons[label] if verdict is Verdict.UNVERIFIED else "",
                lines.get(label, 0),
            )
            for label, verdict in entries.items()
        ),
        unjudged=tuple(Unjudged(at.path, at.line, lacks[at]) for at in sorted(lacks)),
        added=analysis.added,
    )


def _verdict(
    findings: Findings, unjudged: Sequence[Hunk], analysis: Analysis, *, is_named: bool
) -> tuple[Verdict, str]:
    if findings.objection:
        return Verdict.DIFFERENT, findings.objection.reason
    if findings.broken_rule and is_named:
        return Verdict.INVALID, findings.broken_rule
    if findings.obstacles and not findings.entry_points and (unjudged or is_named):
        label, why = findings.obstacles[0]
        return Verdict.UNVERIFIED, why if is_named else f"{label}: {why}"
    if findings.doubts:
        return Verdict.UNVERIFIED, findings.doubts[0]
    for hunk in unjudged[:1]:
        advice = "; give an --example that reaches it, or leave it out if nothing can"
        where = "" if is_named and len(analysis.changed_files) < 2 else f"in {hunk.location.path}, "
        return Verdict.UNVERIFIED, where + hunk.lack + advice * bool(
            hunk.marks and not hunk.mutants
        )
    if not findings.inputs:
        return Verdict.SAME, "no code that the original runs has changed"
    reason = f"no difference on {counted(findings.inputs, 'input')}"
    if uncalled := {label for label, _ in findings.obstacles} - {*findings.entry_points}:
        reason += f", without {counted(len(uncalled), 'entry point')} that could not be called"
    return Verdict.SAME, reason


def _evidence(
    findings: Findings, sides: Sides, analysis: Analysis, scope: Scope, prepared: Prepared | None
) -> Evidence:
    olds, news = ([each for _, each in side] for side in analysis.statements)
    unrun: list[str] = []
    if prepared:
        target, code = prepared.declared.target, prepared.declared.code
        olds += (each for _, each in code.statements(code.files))
        code = code.in_version(sides.candidate)
        for path, each in code.statements(sides.marked_files):
            news.append(each)
            if findings.passed.candidate and each.mark not in findings.passed.candidate:
                where = f"line {each.node.lineno}" + f" of {path}" * (path != target.file)
                unrun.append(f"{where} never ran: {code.line(path, each.node.lineno)}")
    listed = (
        [f"not judged, and only listed: {', '.join(analysis.listed)}"] if analysis.listed else []
    )
    conditions = [
        {point.mark, point.mark + 1} <= passed
        for statements, wanted, passed in zip(
            (olds, news), astuple(sides.wanted), astuple(findings.passed), strict=True
        )
        for point in {point for each in statements for point in each.points}
        if point.kind in ("condition", "truth") and {point.mark, point.mark + 1} & wanted
    ]
    return Evidence(
        conditions=len(conditions),
        conditions_both_ways=sum(conditions),
        mutants=len(findings.mutants),
        mutants_left=tuple(f"{each.location}: {each.description}" for each in findings.untold),
        inputs=findings.inputs,
        branch_coverage=min(
            _share(olds, findings.passed.original), _share(news, findings.passed.candidate)
        ),
        largest_input=findings.largest_input,
        domain=_domain(prepared) if prepared else "",
        allowed=scope.criteria.allow,
        bit_identical=findings.bit_identical,
        notes=(*unrun[:_MOST_LISTED], *findings.notes, *listed),
        private=tuple(sorted(sides.private)),
    )


def _share(statements: Sequence[Statement], passed: frozenset[int]) -> float:
    """Of the ways that their conditions can go, and of the parts that they may leave out."""
    points = [point for each in statements for point in each.points if point.kind != "gap"]
    ways = {
        point.mark + way
        for point in points
        for way in range(1 + (point.kind in ("condition", "truth")))
    }
    ways |= {
        each.mark for each in statements if each.mark and each.in_function and len(each.blocks) > 1
    }
    return len(ways & passed) / len(ways) if ways else float(bool(passed))


def _domain(prepared: Prepared) -> str:
    survey = prepared.originals[-1].survey
    return survey.domain.describe() + "".join(f", assuming {a}" for a in survey.criteria.assume)


def baseline_report(prepared: Prepared, scope: Scope, advice: str) -> BaselineReport:
    baseline, code = prepared.originals[-1].baseline, prepared.declared.code
    evidence = Evidence(
        inputs=sum(len(each.baseline.explored) for each in prepared.originals),
        branch_coverage=_share(
            [each for _, each in code.statements(code.files)], baseline.stock.passed
        ),
        largest_input=max(each.baseline.largest for each in prepared.originals),
        domain=_domain(prepared),
        allowed=scope.criteria.allow,
        notes=(*prepared.notes, *filter(None, [advice])),
    )
    report = BaselineReport(
        evidence,
        scope.pool.first.python_version,
        excerpt=baseline.excerpt(),
        is_recorded=any(
            each.calls for each in prepared.recordings if each is not prepared.generated
        ),
    )
    if prepared.workload and not prepared.workload.count:
        return replace(report, obstacle=prepared.workload.why_untimed)
    if prepared.workload:
        return report
    return replace(report, obstacle=str(obstacle(baseline) or ""), shortfall=shortfall(baseline))
