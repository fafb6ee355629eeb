import subprocess
import sys

import pytest

from optimizer.errors import BadInput, Unavailable
from optimizer.model.choose import open_model


def test_with_no_name_and_no_extra_the_error_shows_both_ways_forward(monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino_genai", None)
    with pytest.raises(Unavailable) as caught:
        open_model(None, None, print)
    assert "[local]" in caught.value.hint
    assert "--model" in caught.value.hint


@pytest.mark.parametrize(
    ("name", "api_base", "message"),
    [
        (None, "http://127.0.0.1", "needs --model"),
        ("openai/x", "localhost", "not a URL"),
        ("./no/such/folder", None, "not a folder of weights"),
        ("hf:", None, "names no model"),
    ],
)
def test_bad_input_fails_at_once(name, api_base, message):
    with pytest.raises(BadInput, match=message):
        open_model(name, api_base, print)


def test_a_project_folder_named_like_a_model_is_not_taken_for_weights(tmp_path, monkeypatch):
    (tmp_path / "gpt-4o").mkdir()
    monkeypatch.chdir(tmp_path)
    assert not open_model("gpt-4o", None, print).small


def test_opening_a_model_imports_nothing_slow():
    script = (
        "import sys; from optimizer.model.choose import open_model\n"
        "open_model('gpt-4o', None, print)\n"
        "print({'litellm', 'openvino', 'numpy', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
