from tests.cli.project import ORIGINAL, TARGET
from tests.scan.repository import commit_all

FAST = "def dedupe(items: list[int]) -> list[int]:\n    return list(dict.fromkeys(items))\n"


def test_a_scan_flags_only_what_the_branch_made_slow(project):
    project.write("slow.py", FAST)
    project.write("touched.py", ORIGINAL)
    project.write("untouched.py", ORIGINAL)
    moving = project.write("moving.py", "def f(xs: list[int]):\n    return [*map(xs.count, xs)]\n")
    commit_all(project)
    project.write("slow.py", ORIGINAL)
    project.write("touched.py", ORIGINAL.replace("return unique", "return unique[:]"))
    moving.rename(project.root / "moved.py")
    project.write("new.py", "def f(xs: list[int]):\n    return [*map(xs.index, xs)]\n")
    done = project.run("scan", "--since", "main", "--json")
    assert {(each["target"], each["kind"]) for each in done.json["findings"]} == {
        (TARGET, "regression"),
        (TARGET, "growth"),
        ("new.py::f", "growth"),
    }
    assert (done.code, done.json["measured"]) == (1, 4)


def test_a_new_optional_parameter_does_not_hide_a_regression(project):
    project.write("slow.py", FAST)
    commit_all(project)
    project.write("slow.py", ORIGINAL.replace("items: list[int]", "items: list[int], n: int = 0"))
    done = project.run("scan", "--since", "main", "--json")
    assert "regression" in {each["kind"] for each in done.json["findings"]}


def test_what_a_new_optional_parameter_leads_to_is_measured(project):
    project.write("slow.py", "def keep(xs: list[int]):\n    return xs[:]\n")
    commit_all(project)
    code = "def keep(xs: list[int], once: bool = False):\n    if once:\n"
    code += "        return [x for x in xs if xs.count(x) == 1]\n    return xs[:]\n"
    project.write("slow.py", code)
    [finding] = project.run("scan", "--since", "main", "--json").json["findings"]
    assert (finding["kind"], finding["line"]) == ("growth", 3)


def test_a_harmless_new_function_passes(project):
    commit_all(project)
    project.write("about.py", 'def version() -> str:\n    return "1"\n')
    done = project.run("scan", "--since", "main", "--json")
    assert (done.code, done.json["skipped"]) == (0, [])


def test_a_function_that_was_already_hot_stays_quiet(project):
    work = "def {}():\n    return sum(range(15_000_000)){}\n"
    project.write("app.py", work.format("old", "") + "old()\n")
    commit_all(project)
    project.write(
        "app.py", work.format("old", " + 0") + work.format("new", " + 1") + "old(), new()\n"
    )
    done = project.run("scan", "--since", "main", "--workload", "python app.py", "--json")
    assert [f["target"] for f in done.json["findings"] if f["kind"] == "hot"] == ["app.py::new"]
    assert not any("merge base" in note for note in done.json["notes"])
