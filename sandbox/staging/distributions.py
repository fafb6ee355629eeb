"""The installed packages that an image needs, and where it can get each of them."""

import csv
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path
from typing import IO

from sandbox.staging.interpreter import Interpreter

_TOOL = "grounded-optimizer"
_NAME = r"[A-Za-z0-9][\w.-]*"
_DECLARING_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile", "*requirements*.txt")
# At the start of a line or of a string. A word that names no installed package does no harm.
_DECLARED = re.compile(rf"""(?:^|["'])[ \t]*({_NAME})""", re.MULTILINE)
_IMPORTED = re.compile(r"\bfrom[ \t]+(\w+)[\w. \t]*\bimport\b|\bimport[ \t]+([\w., \t]+)")
# pip writes these anew, and the address in direct_url.json may hold a password.
_INSTALLERS_FILES = ("RECORD", "WHEEL", "INSTALLER", "REQUESTED", "direct_url.json")
_PORTABLE_WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    folder: Path
    requires: tuple[str, ...]

    def read(self, name: str) -> str:
        return _read(self.folder / name)

    @property
    def files(self) -> list[str]:
        return [row[0] for row in csv.reader(self.read("RECORD").splitlines()) if row]

    @property
    def is_editable(self) -> bool:
        return bool(re.search(r'"editable":\s*true', self.read("direct_url.json")))

    @property
    def is_portable(self) -> bool:
        """Whether its files serve on Linux as they are. An editable one has only metadata."""
        return self.is_editable or ("-none-any" in self.read("WHEEL") and bool(self.files))

    @property
    def is_from_an_index(self) -> bool:
        return not self.read("direct_url.json") or self.read("INSTALLER").strip() == "conda"

    @property
    def wheel_name(self) -> str:
        return f"{self.name.replace('-', '_')}-{self.version}-py3-none-any.whl"

    def write_wheel(self, file: IO[bytes]) -> None:
        own = f"{self.folder.name}/"
        names = {own + "METADATA", *self.files} - {own + name for name in _INSTALLERS_FILES}
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as wheel:
            for name in sorted(names):
                outside = ".." in Path(name).parts or Path(name).is_absolute()
                if name.startswith(own) or not (
                    self.is_editable or outside or "__pycache__" in name
                ):
                    with suppress(FileNotFoundError):
                        wheel.write(self.folder.parent / name, name)
            wheel.writestr(own + "WHEEL", _PORTABLE_WHEEL)
            wheel.writestr(own + "RECORD", "".join(f'"{name}",,\n' for name in wheel.namelist()))


def needed(interpreter: Interpreter, project: Path) -> list[Distribution]:
    """All of the project's environment, and of the tool's packages those that the project names."""
    installed = _installed(interpreter)
    wanted = _with_requirements(installed, {"pytest", *_named_by(project, installed)} - {_TOOL})
    if not interpreter.is_fallback:
        others = installed.keys() - _with_requirements(installed, {_TOOL})
        wanted |= _with_requirements(installed, others, extras=True)
    return [installed[name] for name in sorted(wanted - {_TOOL, "pip"})]


def _installed(interpreter: Interpreter) -> dict[str, Distribution]:
    found: dict[str, Distribution] = {}
    for packages in interpreter.site_packages:
        for folder in sorted(packages.glob("*.dist-info")):
            headers = HeaderParser().parsestr(_read(folder / "METADATA"))
            name, version = _normal(str(headers.get("Name", ""))), str(headers.get("Version", ""))
            if name and version:
                requires = tuple(map(str, headers.get_all("Requires-Dist", ())))
                found.setdefault(name, Distribution(name, version, folder, requires))
    return found


def _named_by(project: Path, installed: dict[str, Distribution]) -> set[str]:
    texts = [_read(file) for pattern in _DECLARING_FILES for file in project.glob(pattern)]
    declared = {_normal(word) for text in texts for word in _DECLARED.findall(text)}
    modules = {
        part.strip().partition(".")[0].partition(" ")[0]
        for file in project.rglob("*.py")
        for match in _IMPORTED.finditer(_read(file))
        for part in (match[1] or match[2]).split(",")
    } - {""}
    return declared | {
        name
        for name, each in installed.items()
        if any(re.split(r"[./]", file)[0] in modules for file in each.files)
    }


def _with_requirements(
    installed: dict[str, Distribution], names: Iterable[str], *, extras: bool = False
) -> set[str]:
    found, pending = set(), list(names)
    while pending:
        name = pending.pop()
        if name in installed and name not in found:
            found.add(name)
            for line in installed[name].requires:
                if (match := re.match(_NAME, line)) and (
                    extras or "extra" not in line.partition(";")[2]
                ):
                    pending.append(_normal(match[0]))
    return found


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
