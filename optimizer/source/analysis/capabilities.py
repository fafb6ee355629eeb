"""What a piece of code reaches for beyond its arguments: the clock, the harness and the like."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum

from optimizer.source.analysis.names import (
    Import,
    dotted_name,
    free_references,
    imported,
    root_name,
    top_level,
)


class Capability(Enum):
    """Each value is what to do instead."""

    CLOCK = "reads the clock or sleeps. Compute the result from the arguments alone"
    NETWORK = "uses the network. Compute the result locally"
    CONCURRENCY = "uses threads or other processes. Do less work in this thread instead"
    STACK = "moves the interpreter's limits. Use a loop with an explicit stack instead"
    DYNAMIC = "runs or imports code by name at run time. Write the code and its imports out"
    HARNESS = "reaches into the interpreter or its process. Use only the arguments and plain code"
    STATE = "changes an object that is not the function's own. Keep state in local variables"


# A name covers all that is under it, and a final * any ending.
_NAMES = {
    Capability.CLOCK: """time.time* time.perf_counter* time.monotonic* time.process_time*
        time.thread_time* time.clock_* time.sleep timeit sched os.times datetime.datetime.now
        datetime.datetime.utcnow datetime.datetime.today datetime.date.today""",
    Capability.NETWORK: """socket.socket* socket.create_* socket.getaddrinfo socket.gethostby*
        socket.fromfd _socket ssl socketserver http.client http.server urllib.request ftplib
        smtplib poplib imaplib xmlrpc webbrowser requests httpx aiohttp urllib3
        asyncio.open_* asyncio.start_*""",
    Capability.CONCURRENCY: """threading.Thread threading.Timer _thread multiprocessing concurrent
        subprocess pty joblib os.fork* os.system os.popen os.exec* os.spawn* os.posix_spawn*
        os.kill* asyncio.to_thread asyncio.create_subprocess_*""",
    Capability.STACK: """sys.setrecursionlimit sys.set_int_max_str_digits threading.stack_size
        resource""",
    Capability.DYNAMIC: """builtins.exec builtins.eval builtins.__import__ importlib.import_module
        importlib.reload importlib.util importlib.__import__ runpy types.FunctionType
        types.CodeType""",
    Capability.HARNESS: """gc ctypes _ctypes cffi signal atexit faulthandler tracemalloc __main__
        posix fcntl unittest.mock pytest_benchmark sys._* sys.modules sys.set* sys.gettrace
        sys.getprofile sys.monitoring sys.meta_path sys.path* sys.addaudithook sys.argv
        threading.settrace* threading.setprofile* inspect.currentframe inspect.stack
        inspect.trace inspect.getouterframes traceback.walk_stack traceback.extract_stack
        traceback.format_stack os.write* os.read os.pwrite* os.dup* os.close* os.fdopen os._exit
        os.abort builtins.globals builtins.breakpoint builtins.__builtins__ builtins.__dict__""",
}
_EXACT = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_PREFIXES = {name[:-1]: kind for name, kind in _EXACT.items() if name.endswith("*")}
# Passed around whole, these would hide which of their names is used.
_OPAQUE = {"time": Capability.CLOCK, "sys": Capability.HARNESS, "os": Capability.HARNESS}
_OPAQUE |= {"builtins": Capability.HARNESS, "inspect": Capability.HARNESS}
_INTERNALS = frozenset(
    """f_back f_globals f_locals f_builtins tb_frame gi_frame cr_frame ag_frame __globals__
    __builtins__ __code__ __closure__""".split()  # noqa: SIM905
)


def aliases(code: Sequence[ast.AST]) -> dict[str, str]:
    """What each imported name stands for, wherever in the code it is imported."""
    nodes = (node for each in code for node in ast.walk(each) if isinstance(node, Import))
    return {name: origin for node in nodes for name, origin in imported(node).items()}


def capabilities(
    code: Sequence[ast.stmt], module_names: Mapping[str, str]
) -> dict[str, Capability]:
    """By dotted name. `module_names` maps the module's names to what they are imported as."""
    return {name: kind for each in code for name, kind in _capabilities(each, module_names)}


def _capabilities(
    code: ast.stmt, module_names: Mapping[str, str]
) -> Iterator[tuple[str, Capability]]:
    free = set(free_references(code))
    local = aliases([code])

    def origin(node: ast.AST) -> str:
        root = root_name(node)
        if root is None or not (root in free or root.id in local):
            return ""
        return local.get(root.id) or module_names.get(root.id, f"builtins.{root.id}")

    def resolved(node: ast.AST) -> str:
        written, start = dotted_name(node), origin(node)
        return start + written.removeprefix(top_level(written)) if written and start else ""

    inner: set[ast.AST] = set()
    for node in ast.walk(code):
        name = "" if node in inner else resolved(node)
        match node:
            case ast.Call(
                func=ast.Name(id="getattr" | "hasattr"),
                args=[owner, ast.Constant(value=str(attribute)), *_],
            ):
                inner.add(owner)
                name = resolved(owner) and f"{resolved(owner)}.{attribute}"
                if attribute in _INTERNALS:
                    yield attribute, Capability.HARNESS
            case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[owner, *_]):
                if _is_shared(origin(owner)):
                    yield ast.unparse(owner), Capability.STATE
            case ast.Attribute(value=owner) | ast.Subscript(value=owner):
                if isinstance(node, ast.Attribute):
                    inner.add(owner)
                    if node.attr in _INTERNALS:
                        yield node.attr, Capability.HARNESS
                if not isinstance(node.ctx, ast.Load) and _is_shared(origin(node)):
                    changed = node if isinstance(node, ast.Attribute) else owner
                    yield ast.unparse(changed), Capability.STATE
                elif dotted_name(node).endswith(".__dict__") and _is_shared(origin(node)):
                    yield ast.unparse(node), Capability.STATE
        if name and (kind := _classify(name)):
            yield name.removeprefix("builtins."), kind


def _is_shared(origin: str) -> bool:
    return bool(origin) and not origin.startswith("builtins.")


def _classify(name: str) -> Capability | None:
    if name == "time.timezone":
        return None
    parts = name.split(".")
    for length in range(1, len(parts) + 1):
        if kind := _EXACT.get(".".join(parts[:length])):
            return kind
    if name.startswith("sys.__std"):
        return None
    matches = (kind for prefix, kind in _PREFIXES.items() if name.startswith(prefix))
    return next(matches, _OPAQUE.get(name))
