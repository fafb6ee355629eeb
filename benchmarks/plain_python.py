"""Runs a pair outside the product: a counterexample, a task's own test, and the baselines.

This is not sandboxed. Give it only data that you trust.
"""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.pairs import Pair

_HARNESS = Path(__file__).with_name("atheris_harness.py")

# Pastes a counterexample into the module, and prints all that a caller could see of it.
_WITNESS = """
import ast, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
sys.set_int_max_str_digits(0)
import subject
names = vars(subject)
*setup, last = ast.parse(open("call.txt", encoding="utf-8").read()).body
exec(compile(ast.Module(setup, []), "call", "exec"), names)
function = eval(ast.unparse(last.value.func), names)
arguments = [eval(ast.unparse(argument), names) for argument in last.value.args]
def objects(value):
    if isinstance(value, (list, dict, set)):
        yield id(value)
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from objects(item)
try:
    result = function(*arguments)
    seen = list(objects([result, arguments]))[1:]
    print(ascii(result), [seen.index(each) for each in seen][:1000])
except BaseException as error:
    print(type(error).__name__, ascii(str(error)))
print(ascii(arguments))
"""

_GHOSTWRITER = """
import operator, sys
from hypothesis import errors, settings
from hypothesis.extra import ghostwriter
import original, candidate
settings.register_profile("baseline", deadline=None, derandomize=True, phases=["generate"])
settings.load_profile("baseline")
functions = [operator.attrgetter(sys.argv[1])(module) for module in (original, candidate)]
names = {}
try:
    exec(ghostwriter.equivalent(*functions, allow_same_errors=True), names)
    [test] = [value for name, value in names.items() if name.startswith("test_")]
except Exception:
    sys.exit(2)
try:
    test()
except (errors.Unsatisfiable, errors.InvalidArgument, errors.FailedHealthCheck):
    sys.exit(2)
except BaseException:
    sys.exit(1)
"""

# Prints the best of three times on each of three inputs, summed. Past two seconds, a lower bound.
_ENAMEL = """
import copy, math, os, random, signal, string, sys, time
import subject
exec(open("generator.py", encoding="utf-8").read())
sys.set_int_max_str_digits(0)
function, sizes = getattr(subject, sys.argv[1]), sys.argv[2].split()
random.seed(0)
inputs = [generate_input(int(sizes[-1]), len(sizes) - 1, case) for case in range(3)]
signal.signal(signal.SIGPROF, lambda *_: (print(2.0, flush=True), os._exit(0)))
def cost(arguments):
    arguments = copy.deepcopy(arguments)
    signal.setitimer(signal.ITIMER_PROF, 2)
    began = time.perf_counter()
    function(*arguments)
    spent = time.perf_counter() - began
    signal.setitimer(signal.ITIMER_PROF, 0)
    return spent
def best(arguments):
    first = cost(arguments)
    return first if first > 0.05 else min(cost(arguments) for _ in range(3))
print(sum(map(best, inputs)))
"""


def _run(files: dict[str, str], arguments: list[str], seconds: int) -> tuple[int | None, bytes]:
    """The exit code and the output. The limit is on processor time, and the code None past it."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        try:
            done = subprocess.run(
                [sys.executable, *arguments],
                cwd=folder,
                capture_output=True,
                timeout=10 * seconds,
                preexec_fn=partial(resource.setrlimit, resource.RLIMIT_CPU, (seconds, seconds)),
            )
        except subprocess.TimeoutExpired:
            return None, b""
    return None if done.returncode < 0 else done.returncode, done.stdout


def reproduces(original: str, patched: str, call: str) -> bool:
    """The original finishes, and the rewrite does something else or is still going after 2 s."""
    runs = [
        _run({"subject.py": text, "call.txt": call}, ["-c", _WITNESS], seconds)
        for text, seconds in ((original, 20), (patched, 2))
    ]
    return runs[0][0] == 0 and runs[0] != runs[1]


def passes_own_test(pair: Pair) -> bool:
    return _run({}, ["-c", f"{pair.candidate}\n{pair.test}"], 20)[0] == 0


def enamel_gain(pair: Pair, row: dict[str, Any]) -> float | None:
    """The rewrite's speedup on ENAMEL's own largest inputs, or None if they cannot be made."""
    arguments = ["-c", _ENAMEL, pair.target, row["input_levels"]]
    runs = [
        _run({"subject.py": text, "generator.py": row["input_generator"]}, arguments, 30)
        for text in (pair.original, pair.candidate)
    ]
    if any(code != 0 for code, _ in runs):
        return None
    return float(runs[0][1]) / float(runs[1][1])


def ghostwriter(pair: Pair) -> str:
    return _verdict(_run(_modules(pair), ["-c", _GHOSTWRITER, pair.target], 5)[0])


def crosshair(pair: Pair, seconds: int = 6) -> str:
    command = ["-u", "-m", "crosshair", "diffbehavior", f"--per_condition_timeout={seconds - 2}"]
    command += [f"original.{pair.target}", f"candidate.{pair.target}"]
    return _found(*_run(_modules(pair), command, seconds))


def atheris(pair: Pair, seconds: int) -> str:
    return _found(*_run(_modules(pair), [str(_HARNESS), pair.target, *pair.examples], seconds))


def _found(code: int | None, output: bytes) -> str:
    return "different" if b"Given:" in output else "same" if code == 0 else "unverified"


def _modules(pair: Pair) -> dict[str, str]:
    return {"original.py": pair.original, "candidate.py": pair.candidate}


def _verdict(code: int | None) -> str:
    return {0: "same", 1: "different"}.get(code if code is not None else 2, "unverified")
