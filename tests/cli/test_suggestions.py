"""`verify --model`: a model may add inputs, and decides nothing."""

import shlex
import sys
import zlib

import pytest

from tests.sandbox.driving import write
from tests.scan.repository import commit_all

DIGEST = zlib.crc32(b"spring-sale")
ORIGINAL = f"""\
import zlib

API_KEY = "sk-live-9f8e7d6c5b4a39281706f5e4d3c2b1a0"

def price(code: str, cents: int) -> int:
    return cents - {{{DIGEST}: 5}}.get(zlib.crc32(code.encode()), 0) + len(API_KEY)
"""
WRONG = ORIGINAL.rpartition("    return")[0] + "    return cents + len(API_KEY)\n"
# It finds the code only once it has been told what came of its first answer.
MODEL = """\
import sys
prompt = sys.stdin.read()
open(sys.argv[0] + ".log", "a").write(prompt)
code = "spring-sale" if "did the same on each" in prompt else "autumn"
print(f"```python\\ndef exercise(size, random):\\n    price({code!r}, size)\\n```")
"""


@pytest.mark.parametrize("form", [("--since", "main"), ("shop.py::price", "--candidate", "new.py")])
def test_a_suggested_input_shows_a_difference(project, tmp_path_factory, form):
    model = write(tmp_path_factory.mktemp("model"), {"model.py": MODEL}) / "model.py"
    write(project.root, {"shop.py": ORIGINAL})
    commit_all(project)
    write(project.root, {"shop.py" if "--since" in form else "new.py": WRONG})
    named = "cmd:" + shlex.join([sys.executable, str(model)])
    done = project.run("verify", *form, "--no-timing", "--sandbox", "local", "--model", named)
    assert done.code == 1
    assert "price('spring-sale', " in done.stdout
    prompts = model.with_suffix(".py.log").read_text()
    assert "+    return cents + len(API_KEY)" in prompts
    assert "9f8e7d6c" not in prompts


def test_a_model_that_fails_changes_no_verdict(project):
    write(project.root, {"a.py": "def f(n: int):\n    return n + n\n"})
    write(project.root, {"b.py": "def f(n: int):\n    return 2 * n\n"})
    options = "--no-timing", "--sandbox", "local", "--model", "cmd:false", "--json"
    done = project.run("verify", "a.py::f", "--candidate", "b.py", *options)
    assert done.code == 0
    assert any("suggested no inputs" in note for note in done.json["notes"])
