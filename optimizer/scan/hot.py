"""The functions in which a workload spends a large share of its time."""

import shlex
from collections.abc import Collection, Iterator
from pathlib import Path

from optimizer.scan.findings import hot_finding
from optimizer.scan.selection import silenced
from optimizer.scan.types import Finding
from optimizer.source.analysis.syntax import find_definition, parse
from optimizer.source.target import find_target
from optimizer.source.types import Project, Target
from optimizer.timing.hotspots import hotspots
from sandbox import Options, open_sandbox

# Even a perfect rewrite of a function under this share is hardly felt.
_LARGE_SHARE = 0.1
# The profile is sampled, so a shorter time is a handful of samples.
_LEAST_SECONDS = 0.05
# Each tree is profiled once, so a smaller rise may be noise.
_CLEAR_RISE = 2


def hot_findings(
    project: Project, options: Options, workload: str, files: Collection[Path]
) -> Iterator[Finding]:
    with open_sandbox(project.root, options) as sandbox:
        spots = hotspots(project, sandbox, workload)
    wanted = {file.resolve() for file in files}
    for spot in spots:
        if spot.share >= _LARGE_SHARE and spot.seconds >= _LEAST_SECONDS and spot.path in wanted:
            target = find_target(spot.label)
            if not silenced(target):
                line = find_definition(parse(target.text), target.qualname).lineno
                yield hot_finding(target, line, spot.share, spot.seconds, workload)


class EarlierProfile:
    """The workload at the merge base. Raises BadInput where it fails there."""

    def __init__(self, then: Project, now: Project, options: Options, workload: str) -> None:
        if now.root in Path.cwd().parents:
            # In an exported tree, a command starts at the root.
            folder = Path.cwd().relative_to(now.root).as_posix()
            workload = f"cd {shlex.quote(f'./{folder}')} && {workload}"
        with open_sandbox(then.root, options) as sandbox:
            spots = hotspots(then, sandbox, workload)
        self._seconds = {(spot.path, spot.qualname): spot.seconds for spot in spots}

    def explains(self, finding: Finding, before: Target) -> bool:
        earlier = self._seconds.get((before.path, before.qualname), 0.0)
        return finding.seconds < _CLEAR_RISE * earlier
