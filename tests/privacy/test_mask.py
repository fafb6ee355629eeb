import base64
import pickle
import subprocess
import sys
from types import SimpleNamespace

import pytest

from optimizer.judge.types import Assessment, Counterexample, Verdict
from optimizer.privacy.mask import Mask
from optimizer.privacy.recorded import outline

# Joined here, so that no scanner takes this file for a leak.
RANDOM = "Zq81LmT0vXc7" * 3


def pickled(value):
    text = base64.b64encode(pickle.dumps(value)).decode()
    return f"__import__('pickle').loads(__import__('base64').b64decode({text!r}))"


def different(call, original="1", candidate="2", reason="the result differs"):
    return Assessment(Verdict.DIFFERENT, reason, Counterexample(call, original, candidate))


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("TOKEN={} python app.py", "abc"),
        ("`env DB_PASSWORD={} pytest` passed", "a,b(c)d"),
        ("GITHUB_TOKEN='{}' make", "tulip-garden"),
        ("python app.py --api-key {} data.csv", "tulips"),
        ("python app.py --token={}", "tulips"),
        ("curl -u me:{} host", "tulips"),
        ("curl -H 'X-Api-Key: {}'", "tulips"),
        ("postgres://me:{}@db/shop", "tul@ips"),
        ("host=db password={} user=me", "tulips"),
        ("https://host/?access_token={}&page=2", "tulips"),
        ('SECRET_KEY: Final[str] = "{}"', "two words"),
        ('SIGNING = {{"clientSecret": b"{}"}}', "tulips"),
        ('STRIPE_KEY = (\n    "{}"\n)', "a1b2c3d4e5f6"),
        ('os.environ.get("API_TOKEN", "{}")', "tulips"),
        ('os.getenv("PASSWORD") or "{}"', "tulips"),
        ('password: SecretStr = SecretStr("{}")', "tulips"),
        ("if user.password == '{}':", "tulips"),
        ("Account(name='a', _password='{}')", "it\\'s"),
        ("send('Bearer {}')", "abcd1234efgh"),
        ("f('{}')", f"sk-ant-{RANDOM}"),
        ("f('{}')", f"ghp_{RANDOM}"),
        ("f('{}')", "AKIA" + "Q7" * 8),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", RANDOM),
    ],
)
def test_a_credential_is_masked_once_and_nothing_else_is(template, value):
    mask = Mask()
    masked = mask.text(template.format(value))
    assert masked == template.format("<masked-1>") == mask.text(masked)


@pytest.mark.parametrize(
    "text",
    [
        "sorted(rows, key=len)",
        "login(user=user, password=password)",
        "Client(api_key=settings.API_KEY, retries=3)",
        "if token == 'else' or key == 'customer_name':",
        'EOS_TOKEN = "<|endoftext|>"',
        "FIELDS = ('password', 'username')",
        'url = f"postgres://{user}:{password}@db"',
        'password = row["password"]',
        "TOKEN=$TOKEN MAX_TOKENS=100 SORT_KEY=name python app.py",
        'ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"',
        "since 5d96c1f0e3b7a9d2c4f6e8a0b1c3d5e7f9a2b4c6: 0.30000000000000004",
        "def check(password: str) -> 'Result':",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert Mask().shown(text) == text


def test_a_value_is_masked_wherever_it_turns_up_even_cut_or_in_another_case(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "from-the-shell")
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "config.yaml").write_text("db:\n  password: from-the-yaml\n")
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "keys.py").write_text(f"API_KEY = {RANDOM!r}\n")
    (tmp_path / "shop" / "m.py").write_text("from . import keys\n")
    mask = Mask()
    mask.read_near(tmp_path / "shop" / "m.py")
    text = f"raises KeyError({RANDOM.upper()[:15]}) from-the-yaml from-the-shell"
    assert mask.text(text) == "raises KeyError(<masked-1>) <masked-2> <masked-3>"


def test_a_pickle_is_never_shown_and_its_password_is_masked_in_an_error():
    users = [SimpleNamespace(password=each) for each in ("first-one", "second-one")]
    call = f"f({pickled(users)})"
    shown = Mask().shown(different(call, "raises ValueError('second-one')", reason=call[:90]))
    assert shown.counterexample.call == "f(<a recorded object>)"
    assert shown.counterexample.original == "raises ValueError('<masked-1>')"
    assert shown.reason == "f(<a recorded object>"


def test_what_did_not_shrink_is_shared_as_its_schema_and_its_size(tmp_path):
    (tmp_path / "m.py").write_text("def f(rows): return [row['mail'] for row in rows]")
    rows = [{"mail": f"user{n}@example.com", "paid": n * 1.5} for n in range(500)]
    mask = Mask()
    mask.read_near(tmp_path / "m.py")
    mask.recorded = True
    reason = f"the original's answer varies on {f'f({rows})'[:100]}"
    shared = mask.shareable(different(f"f({rows})", "('ann', 7)", "('ann', 8)", reason))
    assert shared.counterexample == Counterexample(
        "f([{'mail': <str>, <str>: <float>}, ... 500 items])",
        "(<str>, <int>) (value 2 is the first that differs: 7)",
        "(<str>, <int>) (value 2 is the first that differs: 8)",
    )
    assert shared.reason.startswith("the original's answer varies on f([{'mail': <str>,")
    assert "example" not in shared.reason
    shrunk = different("f([{'mail': ''}])")
    assert mask.shareable(shrunk) == shrunk


def test_the_detector_is_not_imported_for_ordinary_text():
    script = (
        "import sys; from optimizer.privacy.mask import Mask;"
        "Mask().shown('.optimize/runs/20270101-120000-3f9a/test_equivalence.py');"
        "sys.exit('detect_secrets' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_recorded_password_is_known_by_the_parameter_that_takes_it():
    mask = Mask()
    mask.read_source("@dataclass\nclass User:\n    name: str\n    password: str\n")
    call = "f([User('Ann, (Jr.', 'tulip-garden')])"
    assert mask.shown(call) == call
    mask.recorded = True
    assert mask.shown(call) == "f([User('Ann, (Jr.', '<masked-1>')])"


def test_source_that_a_reason_quotes_keeps_its_numbers():
    reason = "no input made `len(a) > int(7)` false, and it raises KeyError(7)"
    assert outline(reason, prose=True) == reason.replace("KeyError(7)", "KeyError(<int>)")
