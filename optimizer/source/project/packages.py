"""The third-party packages that a project uses, whether it is one, and its oldest Python."""

import re
import sys
from functools import lru_cache
from pathlib import Path

from optimizer.source.analysis.names import top_level
from optimizer.source.project.roots import imports_by_file, imports_in, is_own, read_toml, table
from optimizer.source.types import Project, Target

# What only these import is not installed for the project's users.
_DEVELOPMENT = re.compile(
    r"(^|/)(tests?|testing|docs?|examples?|benchmarks?)/"
    r"|(^|/)(test_[^/]*|[^/]*_test|conftest|setup|noxfile)\.py$"
)
_LOWER_BOUND = re.compile(r"(?:>=?|~=?|\^|==)\s*(3\.\d+)")


@lru_cache(maxsize=8)
def used_packages(project: Project, target: Target | None = None) -> frozenset[str]:
    """By import name: those that the project declares, and those that its own code imports."""
    root = project.root
    modules = set(imports_in(target.source if target else b""))
    for path, names in imports_by_file(root).items():
        new = {name for name in names - modules if top_level(name) not in sys.stdlib_module_names}
        relative = path.relative_to(root).as_posix()
        if new and not _DEVELOPMENT.search(relative) and not (target and _is_rewrite(path, target)):
            modules |= new
    names = frozenset(map(top_level, modules)) | _declared(root)
    return frozenset(n for n in names - sys.stdlib_module_names if not is_own(project, n))


def _is_rewrite(path: Path, target: Target) -> bool:
    """A candidate's file often lies beside the target's, and must not vouch for itself."""
    *classes, name = target.qualname.split(".")
    starts = "|".join([rf"(async )?def {name}\(", *(rf"class {each}\b" for each in classes[-1:])])
    return not path.is_file() or bool(re.search(f"(?m)^({starts})".encode(), path.read_bytes()))


def _declared(root: Path) -> set[str]:
    pyproject = read_toml(root / "pyproject.toml")
    listed = table(pyproject, "project").get("dependencies")
    requirements = [*table(pyproject, "tool", "poetry", "dependencies")]
    requirements += listed if isinstance(listed, list) else []
    if (root / "requirements.txt").is_file():
        requirements += (root / "requirements.txt").read_text("utf-8-sig", "replace").splitlines()
    names = (re.match(r"\s*([A-Za-z][\w.-]*)\s*(?:[\[(<>=!~;@#]|$)", str(r)) for r in requirements)
    return {re.sub(r"[.-]", "_", name[1].lower()) for name in names if name} - {"python"}


def oldest_python(root: Path) -> str | None:
    pyproject = read_toml(root / "pyproject.toml")
    stated = [
        table(pyproject, "project").get("requires-python"),
        table(pyproject, "tool", "poetry", "dependencies").get("python"),
    ]
    for name in ("setup.cfg", "setup.py"):
        if (root / name).is_file():
            stated += re.findall(r"python_requires\s*=(.*)", (root / name).read_text("latin-1"))
    bounds = (_LOWER_BOUND.search(str(each)) for each in stated)
    return next((bound[1] for bound in bounds if bound), None)


def is_application(project: Project) -> bool:
    """Whether it builds no package, so that nothing outside it can import it."""
    pyproject = read_toml(project.root / "pyproject.toml")
    poetry, uv = table(pyproject, "tool", "poetry"), table(pyproject, "tool", "uv")
    if poetry.get("package-mode") is False or uv.get("package") is False:
        return True
    setup_cfg = project.root / "setup.cfg"
    return not (
        "build-system" in pyproject
        or poetry
        or uv.get("package")
        or table(pyproject, "tool", "setuptools")
        or (project.root / "setup.py").is_file()
        or (setup_cfg.is_file() and b"[metadata]" in setup_cfg.read_bytes())
    )
