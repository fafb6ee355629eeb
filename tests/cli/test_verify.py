import json

from tests.cli.project import ORIGINAL, TARGET


def candidates(*names):
    return [word for name in names for word in ("--candidate", f"{name}.py")]


def test_candidates_are_reported_in_order_and_only_the_fastest_is_detailed(project):
    project.write("renamed.py", "def other(items):\n    return items\n")
    project.write("copy.py", ORIGINAL.replace("unique", "seen"))
    finished = project.run(
        "verify", TARGET, *candidates("wrong", "copy", "right", "renamed"), "--json"
    )
    assert (finished.code, finished.json["schema"], finished.json["target"]) == (1, 1, TARGET)
    wrong, copy, right, renamed = finished.json["candidates"]
    assert (wrong["path"], wrong["verdict"], wrong["speedup"]) == ("wrong.py", "different", None)
    assert wrong["counterexample"]["call"].startswith("dedupe([")
    assert (copy["verdict"], copy["scaling"]) == ("not_faster", [])
    assert (right["verdict"], right["counterexample"]) == ("faster", None)
    assert right["speedup"]["low"] <= right["speedup"]["estimate"] <= right["speedup"]["high"]
    assert right["evidence"]["branch_coverage"] == 1.0
    assert right["scaling"]
    assert renamed["verdict"] == "invalid"
    assert project.source.read_text() == ORIGINAL


def test_apply_writes_a_recorded_patch_once_and_only_to_the_file_that_was_judged(project):
    verified = project.run("verify", TARGET, *candidates("right"), "--no-timing", "--json")
    assert (verified.code, verified.json["candidates"][0]["verdict"]) == (0, "same")

    edited = ORIGINAL + "# edited\n"
    project.write("slow.py", edited)
    refused = project.run("apply")
    assert refused.code == 2
    assert f"optimize verify {TARGET} --candidate {verified.json['run_dir']}" in refused.stderr
    assert project.source.read_text() == edited

    project.write("slow.py", ORIGINAL)
    assert project.run("apply", "--json").json["applied"]
    assert "dict.fromkeys" in project.source.read_text()
    again = project.run("apply", verified.json["run_dir"].rpartition("/")[2])
    assert (again.code, again.stdout) == (0, "slow.py already holds this patch.\n")

    manifest = project.root / verified.json["run_dir"] / "run.json"
    manifest.write_text(json.dumps({"format": 2}))
    assert "has format 2" in project.run("apply").stderr
    manifest.write_text("{")
    assert "damaged" in project.run("apply").stderr


def test_flags_beat_variables_which_beat_the_project_s_file(project):
    project.write(
        "pyproject.toml",
        '[tool.optimize]\nmin-speedup = 3\nallow = ["errors"]\nassume = ["len(items) != 5"]\n'
        'sandbox = "none"\n',
    )
    project.env |= {"OPTIMIZE_MIN_SPEEDUP": "2", "OPTIMIZE_ASSUME": "len(items) != 6\nitems != [1]"}
    result = project.run(
        "verify", TARGET, *candidates("right"), "--no-timing", "--json", "--min-speedup", "1.5"
    ).json
    assert result["criteria"]["min_speedup"] == 1.5
    assert result["criteria"]["assume"] == ["len(items) != 6", "items != [1]"]
    assert result["project_settings"] == {"allow": ["errors"]}
    assert result["sandbox"] != "none"
    assert any("Ignored `sandbox`" in note for note in result["notes"])
