"""Which packages go into an image."""

from dataclasses import replace

from sandbox.staging import distributions
from sandbox.staging.interpreter import find_interpreter
from tests.sandbox.driving import write

REQUIRES = {
    "grounded-optimizer": ["litellm>=1", "PyYAML", "click", "rich"],
    "litellm": ["click"],
    "pytest": ["pluggy (>=1)", "rich; extra == 'dev'"],
    "users-own": ["rich; extra == 'colour'"],
    **{name: [] for name in ("PyYAML", "click", "rich", "pluggy", "pip")},
}


def needed(tmp_path, files, *, is_fallback):
    packages = tmp_path / "site-packages"
    for name, requires in REQUIRES.items():
        text = f"Name: {name}\nVersion: 1\n" + "".join(f"Requires-Dist: {r}\n" for r in requires)
        record = f"{name.lower().replace('pyyaml', 'yaml')}/__init__.py,,"
        write(packages / f"{name}-1.dist-info", {"METADATA": text, "RECORD": record})
    root = write(tmp_path / "project", files)
    found = replace(
        find_interpreter(root, None), site_packages=(packages,), is_fallback=is_fallback
    )
    return {each.name for each in distributions.needed(found, root)}


def test_without_an_environment_only_what_the_project_names_is_taken(tmp_path):
    files = {
        "a/b.py": "import os, yaml.nodes as y\nfrom x import rich",
        "requirements.txt": "Click>=8",
    }
    assert needed(tmp_path, files, is_fallback=True) == {"pyyaml", "click", "pytest", "pluggy"}


def test_of_the_projects_environment_all_is_taken_but_what_only_the_tool_needs(tmp_path):
    found = needed(tmp_path, {"a.py": ""}, is_fallback=False)
    assert found == {"users-own", "rich", "pytest", "pluggy"}
