"""Whether the evidence is too thin for a pass, and what would help."""

import ast
from dataclasses import replace
from random import Random

from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input, Runner
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.rendering import for_guest
from optimizer.inputs.shapes import RECORDED, Shape, contains, union
from optimizer.judge.baseline.corpus import FEWEST_NORMAL, Corpus
from optimizer.judge.compare.display import display
from optimizer.judge.search.coverage import Arc, Code, Statement

_OUTSIDE_TRIES = 300
_LARGE = 40


def baseline_obstacle(corpus: Corpus) -> str:
    original = corpus.original
    domain = original.survey.domain
    if original.obstacle:
        return original.obstacle
    count, refusal = corpus.returning, original.refusal
    if count and (count >= FEWEST_NORMAL or _is_exhausted(corpus)):
        if not original.code.body_ran(corpus.arcs):
            return "no call reached the function's body; is its name bound to something else?"
        return _one_answer(corpus)
    why = ""
    if refusal and refusal.status is Status.EXCLUDED:
        why = " (the others fail --assume)"
    elif refusal:
        why = f" (on another, it {display(refusal, 'ending')[:200]})"
    return (
        f"only {count} distinct inputs return normally{why}; give real calls of "
        f"{domain.qualname} with --example, or annotate its parameters"
    )


def shortfall(corpus: Corpus) -> str:
    """What more inputs could mend."""
    original, code = corpus.original, corpus.original.code
    if original.obstacle:
        return ""
    if obstacle := baseline_obstacle(corpus):
        return obstacle.rpartition("; ")[0]
    if unrun := unrun_changes(corpus, code, original.runner, corpus.arcs, code.own):
        return "no input runs " + ", or ".join(f"`{code.line(s.lines[0])}`" for s in unrun[:3])
    opaque = RECORDED in original.survey.domain.describe()
    return "the inputs cannot be made larger" if opaque and corpus.largest < _LARGE else ""


def _one_answer(corpus: Corpus) -> str:
    """A test that never passed, or a search that never found, has not been seen at work."""
    definition = corpus.original.code.definition
    returned = [node.value for node in ast.walk(definition) if isinstance(node, ast.Return)]
    if all(isinstance(value, ast.Constant | None) for value in returned) or _is_exhausted(corpus):
        return ""
    sorts = {o.facts.get("sort") for b in corpus.batches for o in b.expected} - {None}
    if len(sorts) > 1 or not (sort := str(sorts.pop())).startswith("=") or sort == "=None":
        return ""
    return f"the original returns {sort[1:]} on every input; give an --example on which it does not"


def _is_exhausted(corpus: Corpus) -> bool:
    """Whether the domain has no more inputs than were tried."""
    original = corpus.original
    domain = original.survey.domain
    if corpus.count >= domain.count():
        return True
    # Every small number has been tried, so what --assume lets through of them is all there is.
    numbers_only = all(
        option.kind in ("int", "bool", "none", "form") and not option.parts
        for parameter in domain.parameters
        for option in domain.options(parameter.shape)
    )
    return numbers_only and bool(original.criteria.assume) and not original.ran_out


def unrun_changes(
    corpus: Corpus, code: Code, runner: Runner, arcs: set[Arc], changes: set[Statement]
) -> list[Statement]:
    """The changed statements that never ran, and that are not of a kind that is only listed."""
    blocking = [s for s in code.unrun(arcs) if s in changes and not s.only_listed]
    if corpus.original.criteria.assume and any(statement.is_guard for statement in blocking):
        unreached = code.unrun(_arcs_outside(corpus, runner))
        blocking = [s for s in blocking if not s.is_guard or s in unreached]
    return blocking


def _arcs_outside(corpus: Corpus, runner: Runner) -> set[Arc]:
    """What a version runs on inputs that --assume excludes, those of other types among them."""
    original = corpus.original
    domain = original.survey.domain
    wider = [
        p
        if not p.is_one_argument or contains(p.shape, "ref")
        else replace(p, shape=union([p.shape, Shape("any")]))
        for p in domain.parameters
    ]
    calls = []
    for each in (domain, replace(domain, parameters=tuple(wider))):
        variation = Variation(each, corpus.literals, Random(corpus.seed))
        calls += [variation.fresh() for _ in range(_OUTSIDE_TRIES)]
    inputs = [Input(call, for_guest(domain, call)) for call in calls]
    allowed = original.runner.ask(
        "admit",
        original.limits,
        inputs=[each.source for each in inputs],
        assume=original.criteria.assume,
    )
    pending = sorted(
        (i for i, ok in zip(inputs, allowed, strict=False) if not ok), key=lambda i: len(i.source)
    )
    arcs: set[Arc] = set()
    for _ in range(10):
        outcomes = runner.observe(pending, original.limits).outcomes if pending else []
        arcs.update(arc for outcome in outcomes for arc in outcome.arcs)
        pending = pending[len(outcomes) :]
    return arcs
