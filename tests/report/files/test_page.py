"""The page, as headless Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess
import tracemalloc

import pytest

from optimizer.privacy.mask import Mask
from optimizer.record.details import Details
from optimizer.record.reader import find_run
from optimizer.report.files.reports import reports
from tests.report.runs import write_run

MARKUP = (
    "</title></pre></code><script>document.title='ran'</script><img src=//example.invalid/a>"
    f'"><b id=planted>{{{{ 7 * 7 }}}} &amp; \u202e{"x" * 300}'
)
# A window cannot be as narrow as a phone, and a frame can. Its scheme is the page's preference.
FRAMES = {"light": (1100, "light"), "dark": (1100, "dark"), "phone": (360, "light")}
PROBE = """
onload = () => {
  const seen = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    all("details").forEach(each => each.open = true);
    const style = frame.contentWindow.getComputedStyle(page.body);
    seen[frame.id] = {
      paper: style.backgroundColor, ink: style.color,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      foreign: all("script, img, link, a, iframe, [src], [href], #planted").length,
      lines: all("svg polyline").map(each => each.getBoundingClientRect().width),
      text: Object.fromEntries(all("section").map(each => [each.id, each.innerText])),
    };
  }
  document.body.textContent = JSON.stringify(seen);
};
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if browser is None:
        pytest.skip("there is no Chromium on PATH")
    root = tmp_path_factory.mktemp("page")
    rewrite = f"def dedupe(items):\n    # {MARKUP}\n    return list(dict.fromkeys(items))\n"
    page = write_run(root, words=MARKUP, rewrite=rewrite, assume=("len(items) < 9",))
    frames = "".join(
        f'<iframe id={name} src="{(page / "report.html").as_uri()}" '
        f'style="width: {width}px; color-scheme: {scheme}"></iframe>'
        for name, (width, scheme) in FRAMES.items()
    )
    (root / "probe.html").write_text(f"<script>{PROBE}</script><body>{frames}")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--allow-file-access-from-files", f"--user-data-dir={root / 'profile'}"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = [browser, *flags, "--dump-dom", (root / "probe.html").as_uri()]
    dump = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dump.stdout, re.DOTALL)[1]))


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour))) / 3


def test_it_shows_the_change_the_measurements_the_rounds_and_the_cost(seen):
    text = seen["light"]["text"]
    assert "+    return list(dict.fromkeys(items))" in text["change"]
    assert "no difference on 1,200 inputs" in text["evidence"]
    assert "Inputs for which this is false: len(items) < 9" in text["evidence"]
    assert re.search(r"2,048\s+20 ms\s+500 µs", text["scaling"])
    assert re.search("line of round 0.*line of round 2", text["profile"], re.DOTALL)
    for expected in ("10.0x, 90% sure", "dedupe([1, 0])", "A critique.", "chosen"):
        assert expected in text["candidates"]
    assert "$0.0042" in text["cost"]


def test_it_follows_the_reader_s_colour_scheme(seen):
    assert brightness(seen["light"]["paper"]) > 200 > 60 > brightness(seen["light"]["ink"])
    assert brightness(seen["dark"]["ink"]) > 200 > 60 > brightness(seen["dark"]["paper"])


@pytest.mark.parametrize("frame", FRAMES)
def test_it_fits_the_window_and_draws_both_curves(seen, frame):
    assert seen[frame]["overflow"] == 0
    assert [width > 100 for width in seen[frame]["lines"]] == [True, True]


def test_code_and_model_text_stay_text_and_nothing_is_fetched(seen):
    assert seen["light"]["foreign"] == 0
    for section in ("change", "evidence", "candidates", "cost"):
        assert MARKUP.replace("\u202e", r"\u202e") in seen["light"]["text"][section]


def test_the_page_of_many_candidates_is_never_whole_in_memory(tmp_path):
    folder = write_run(tmp_path, rejected=200, words="word " * 300)
    details = Details()
    for event in find_run(folder.parent, folder).events():
        details.note(event)
    tracemalloc.start()
    _, page = next(reports(folder, event.result, details, Mask()))
    written = sum(map(len, page))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert written > 1_000_000
    assert peak < written / 4
