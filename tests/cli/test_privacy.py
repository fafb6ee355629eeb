"""What real runs send to a model, print and leave for a reviewer."""

import pytest

from tests.cli.project import fenced, make_project
from tests.scripted_server import serve

SHOP = """\
from settings import API_KEY


class Account:
    def __init__(self, stream):
        self.mail, self.password = stream.read().split()


def sign(account, times):
    secret = "inline-s3cret"
    text = ""
    for _ in range(times):
        text += secret
    return [account.mail, account.password, API_KEY, len(text), "##[error]x"]
"""
APP = """\
import shop
account = shop.Account(open("accounts.txt"))
for _ in range(3):
    print(len(shop.sign(account, 20000)))
"""
WRONG = """\
def sign(account, times):
    secret = "<masked-{}>"
    return [account.mail, account.password, API_KEY, len(secret) * times + 1, "##[error]x"]
"""
CREDENTIALS = ("k9x2-settings-77q", "inline-s3cret", "tulip-garden", "c0mmand-t0ken", "b64decode")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with make_project(tmp_path_factory.mktemp("shop")) as project, serve() as server:
        project.write("settings.py", 'API_KEY = "k9x2-settings-77q"\n')
        project.write("shop.py", SHOP)
        project.write("app.py", APP)
        project.write("accounts.txt", "ann@example.com tulip-garden")

        def echo(request):
            mark = str(request).partition('secret = "<masked-')[2].partition(">")[0]
            return fenced(WRONG.format(mark))

        project.script(server, "")
        server.replies = echo
        workload = ("--workload", "TOKEN=c0mmand-t0ken python app.py")
        finished = project.run("shop.py::sign", *workload, "--rounds", "2", "--sandbox", "local")
        [folder] = project.root.glob(".optimize/runs/*")
        yield project, folder, finished, "\n".join(server.prompts)


def test_no_prompt_or_report_holds_a_credential_a_pickle_or_recorded_data(run):
    _, folder, _, prompts = run
    assert "sign(<a recorded object>" in prompts
    reports = [(folder / name).read_text() for name in ("summary.md", "report.html")]
    for text in (prompts, *reports):
        assert [each for each in (*CREDENTIALS, "ann@example") if each in text] == []


def test_the_terminal_and_the_json_hold_no_credential_and_no_command_for_a_runner(run):
    _, folder, finished, _ = run
    assert "different" in finished.stdout
    for text in (finished.stdout + finished.stderr, (folder / "result.json").read_text()):
        assert [each for each in (*CREDENTIALS, "##[") if each in text] == []


def test_a_masked_constant_that_the_model_echoes_is_put_back(run):
    assert 'secret = "inline-s3cret"' in (run[1] / "candidates" / "1.py").read_text()


def test_resuming_asks_for_a_command_whose_credential_was_not_kept(run):
    project, folder, _, _ = run
    assert "c0mmand-t0ken" not in (folder / "events.jsonl").read_text()
    resumed = project.run("--resume")
    assert (resumed.code, "Give --workload again" in resumed.stderr) == (2, True)
