"""A run as one HTML page, which needs no other file, no network and no script."""

from collections.abc import Iterator
from pathlib import Path

from optimizer.events import Candidate, Optimization, Verification
from optimizer.judge.types import Evidence
from optimizer.privacy.mask import Mask
from optimizer.record.details import Details
from optimizer.record.layout import PYTEST_FILE, candidate_name
from optimizer.report.evidence import COSTS, findings
from optimizer.report.files import chart
from optimizer.report.files.templating import render
from optimizer.report.limits import untested
from optimizer.report.profiles import before_and_after, profile_texts
from optimizer.report.terminal import summary
from optimizer.timing.figures import Profile


def page(
    folder: Path,
    result: Optimization | Verification,
    details: Details,
    mask: Mask,
    *,
    has_test: bool,
) -> Iterator[str]:
    shown = summary.detailed(result)
    baseline = details.baseline
    evidence = shown.evidence if shown else baseline.evidence if baseline else Evidence()
    return render(
        "page/page.html.j2",
        result=result,
        details=details,
        main=isinstance(result, Optimization),
        conclusion=summary.conclusion(result),
        shown=shown,
        findings=findings,
        costs=COSTS,
        evidence=evidence,
        untested=untested(result, evidence),
        frame=chart,
        charts=_charts(shown, details.profiles.get(0)),
        profiles=before_and_after(result, details.profiles),
        command_profiles=profile_texts(result, details),
        words=summary,
        code_of=lambda number: mask.text(_code(folder / candidate_name(number))),
        pytest_file=PYTEST_FILE if has_test else None,
    )


def _charts(shown: Candidate | None, original: Profile | None) -> list[chart.Chart]:
    if shown and shown.scaling:
        charts = [chart.chart(original=s.original, rewrite=s.candidate) for s in shown.scaling]
    else:
        charts = [chart.chart(original=curve) for curve in (original.curves if original else ())]
    return [each for each in charts if each]


def _code(path: Path) -> str:
    return path.read_text(encoding="utf-8").rstrip() if path.is_file() else ""
