"""Checks one entry point of a candidate against the original: cheapest test first."""

from dataclasses import replace

from optimizer.execution.outcome import Status
from optimizer.inputs.infer.literals import Literals
from optimizer.judge.baseline.code import Code
from optimizer.judge.baseline.exploring import Explorer
from optimizer.judge.baseline.original import Original
from optimizer.judge.baseline.runners import Runners
from optimizer.judge.baseline.stock import Stock
from optimizer.judge.baseline.sufficiency import obstacle, passed_outside
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.findings import Findings, Marks, Sides
from optimizer.judge.search import sequences, world
from optimizer.judge.search.counterexample import Differs, Investigation, Refutation
from optimizer.judge.search.mutation import try_mutants
from optimizer.judge.search.pursuit import Pursuit, signed, unsigned
from optimizer.judge.search.replay import Replayer
from optimizer.judge.search.sameness import Sameness
from optimizer.source.change.hunks.faults import Mutant
from sandbox.guest.protocol.calls import FindKept

_MOST_NEAR_MISSES = 3
# Enough batches to tell a near miss, which takes the whole search once the user allows it.
_GLANCED = 2
# So many calls show whether an object is kept alive.
_RELEASED = 4
# And so many whether any call returns.
_SPREAD = 100
_CACHES = frozenset({"cache", "lru_cache"})


def check(
    original: Original, candidate: Runners, code: Code, sides: Sides, deadline: float
) -> Findings:
    """`code` is the candidate's."""
    label = original.survey.target.label
    replay = _replay(original, candidate, sides, Allowances.parse(original.survey.criteria.allow))
    sameness = replay.investigation.sameness
    wider = replace(original.runners, marked_change=sides.marked_original)
    explorer = replace(original.explorer(), original=wider)
    try:
        stock, mutants = _search(original, replay, explorer, code, sides, deadline)
    except Differs as error:
        if sides.is_loaded and _always_fails(original, candidate):
            return Findings()
        return _different(error.refutation, replay, sides)
    findings = Findings(
        inputs=replay.count,
        largest_input=replay.largest,
        bit_identical=sameness.exact,
        doubts=tuple(filter(None, (replay.doubt, sameness.doubt, *explorer.doubts[:1]))),
        told_apart=frozenset(filter(mutants.get, mutants)),
        mutants=frozenset(mutants),
    )
    if replay.attempt:
        doubt = f"the candidate tries {replay.attempt}, which the sandbox refuses"
        rule = f"it tries {replay.attempt}, which the original does not"
        findings = replace(findings, doubts=(doubt,), broken_rule=rule)
    elif name := replay.leak([unit.node for unit in code.units]):
        rule = f"{name} grows from call to call without bound; "
        rule += "memoise inside the call, or use functools.lru_cache with a maxsize"
        findings = replace(findings, broken_rule=rule)
    elif not sides.mutant and _keeps_its_object(original, candidate):
        rule = "it keeps `self` alive after the call, as a cache with the object in its key does; "
        rule += "keep the cache on the object, or key it by the values that it reads"
        findings = replace(findings, broken_rule=rule)
    if thin := obstacle(original.baseline):
        return replace(findings, doubts=(), obstacles=((label, str(thin)),))
    if sameness.is_hopeless and not replay.attempt:
        return replace(findings, doubts=(), obstacles=((label, findings.doubts[0]),))
    passed = unsigned(stock.passed)
    # What builds a table at import is judged by the calls that read the table.
    passed |= Marks(candidate=frozenset(candidate.marked.version.loaded.marks))
    if (sides.wanted - passed).original:
        passed |= Marks(frozenset(wider.marked.version.loaded.marks))
    outside = Marks()
    if sides.wanted - passed and original.survey.criteria.assume:
        outside = Marks(*passed_outside(original, (wider.marked, candidate.marked)))
    return replace(findings, passed=passed, passed_outside=outside, entry_points=(label,))


def _search(
    original: Original,
    replay: Replayer,
    explorer: Explorer,
    code: Code,
    sides: Sides,
    deadline: float,
) -> tuple[Stock, dict[Mutant, bool]]:
    """With whether each mutant was told apart."""
    baseline, candidate = original.baseline, replay.investigation.candidate
    stock = baseline.stock.guided(
        replay.run([(candidate.marked, b) for b in baseline.small[:1]]), -1
    )
    # The bytes that would be applied get the large inputs, and a share of the small ones.
    unmarked = [*baseline.large, *baseline.small[1:2]]
    work = [(candidate.marked, b) for b in baseline.small[2:]] + [
        (candidate.exact, b) for b in unmarked
    ]
    stock = stock.guided(replay.run(work), -1)
    if sides.mutant or replay.doubt:
        return stock, {}
    stock = stock.guided(sequences.replay(original, replay.investigation), -1)
    reached = {m for _, each in code.statements(sides.marked_files) for m in each.marks}
    in_reach = {
        m for _, each in original.survey.code.statements(sides.marked_files) for m in each.marks
    }
    wanted = signed(Marks(sides.wanted.original & in_reach, sides.wanted.candidate & reached))
    if any(mark < 0 for mark in wanted - stock.passed):
        stock = stock.guided(replay.run([(candidate.marked, b) for b in unmarked]), -1)
    known = original.survey.code.literals
    pursuit = Pursuit(
        replay,
        explorer,
        baseline.seeds,
        wanted,
        wanted | signed(Marks(candidate=frozenset(reached))),
        (code.literals - known) | Literals(numbers=tuple((known - code.literals).sizes)),
        deadline,
    )
    is_wider = explorer.original.marked_change != original.runners.marked_change
    stock = pursuit.of_marks(stock, [*baseline.small * is_wider, *baseline.large])
    comparisons = Marks(
        original.survey.code.comparisons(sides.marked_files) & sides.touching.original,
        code.comparisons(sides.marked_files) & sides.touching.candidate,
    )
    stock = pursuit.of_sizes(pursuit.of_ties(pursuit.of_conditions(stock), comparisons))
    if sides.private or _CACHES & code.names:
        stock = pursuit.of_equals(stock)
    passed = stock.passed if replay.doubt else world.pursue(pursuit, stock, code)
    if pursuit.must_stop or not sides.mutants:
        return replace(stock, passed=passed), {}
    return replace(stock, passed=passed), try_mutants(pursuit, stock, sides.mutants, passed)


def _always_fails(original: Original, mutant: Runners) -> bool:
    """A value whose mutant only breaks every call has been loaded, and no more."""
    inputs = original.baseline.stock.normal[:: len(original.baseline.stock.normal) // _SPREAD + 1]
    outcomes = mutant.exact.observe(inputs, original.survey.limits.roomier()).outcomes
    return all(each.status is not Status.RETURNED for each in outcomes)


def _keeps_its_object(original: Original, candidate: Runners) -> bool:
    """Whether the candidate alone keeps a method's object alive once its caller has let it go."""
    normal, limits = original.baseline.stock.normal, original.survey.limits.roomier()
    if original.survey.domain.target_kind not in ("method", "property"):
        return False
    order = FindKept([each.source for each in normal[:: len(normal) // _RELEASED + 1]], limits)
    return any(candidate.exact.ask(order, bool, limits)) and not any(
        original.runners.exact.ask(order, bool, limits)
    )


def _replay(
    original: Original, candidate: Runners, sides: Sides, allowances: Allowances
) -> Replayer:
    sameness = Sameness(original, allowances, sides.private)
    return Replayer(Investigation(original, candidate, sameness, shrinks=not sides.mutant))


def _different(first: Refutation, replay: Replayer, sides: Sides) -> Findings:
    """With the kinds for --allow that would pass it or, where none would, a plain difference."""
    original, candidate = first.original, replay.investigation.candidate
    sameness = Sameness(original, replay.investigation.sameness.allowances, sides.private)
    shown, found = first, first
    kinds: list[str] = []
    while not sides.mutant:
        kind = sameness.near_miss(found.call, found.difference, found.limits)
        if kind is None or len(kinds) == _MOST_NEAR_MISSES:
            shown, kinds = found, []
            break
        kinds.append(kind)
        glance = _replay(original, candidate, sides, sameness.allowances.and_also(kind))
        sameness = glance.investigation.sameness
        try:
            glance.run([(candidate.exact, batch) for batch in original.baseline.small[:_GLANCED]])
        except Differs as error:
            found = error.refutation
        else:
            kinds *= not sameness.moved_a_count
            break
    return Findings(
        shown.objection,
        entry_points=(original.survey.target.label,),
        inputs=replay.count,
        largest_input=replay.largest,
        near_miss=tuple(kinds),
    )
