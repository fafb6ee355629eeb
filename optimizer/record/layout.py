"""The names of the files in a run's folder."""

MANIFEST = "run.json"
COMBINED = "fix.json"  # in place of the manifest, where a folder joins the patches of several runs
EVENTS = "events.jsonl"
EARLIER = "earlier.jsonl"  # the attempts that a resumed run took over
ORIGINAL = "original.py"
PATCHED = "patched.py"
BASIS = "basis.json"  # the other files that the verdict rests on. The first release wrote none.
DIFF = "patch.diff"
BEST = "best.py"
INPUTS = "inputs.json"
WORKLOAD = "workload.txt"
PAGE = "report.html"
PULL_REQUEST = "summary.md"
PRIVATE = "private.json"  # what the pytest file needs and must not hold
PYTEST_FILE = "test_equivalence.py"


def candidate_name(number: int) -> str:
    return f"candidates/{number}.py"


def patched_name(path: str) -> str:
    return f"patched/{path}"
