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


def test_each_version_is_verified_in_its_own_tree(project):
    project.write("limits.py", "MOST = 3\n")
    project.write("cap.py", "from limits import MOST\ndef cap(x: int):\n    return min(x, MOST)\n")
    commit_all(project)
    project.write("limits.py", "MOST = 4\n")
    project.write("lists.py", FAST.replace("dedupe", "distinct"))
    project.write(
        "slow.py",
        f"import lists\n{FAST.replace('list(dict.fromkeys(items))', 'lists.distinct(items)')}",
    )
    done = project.run("verify", "--since", "main", "--json")
    capped, deduped, new = done.documents
    assert (capped["target"], capped["candidates"][0]["verdict"]) == ("cap.py::cap", "different")
    assert (deduped["path"], deduped["candidates"][0]["verdict"]) == ("slow.py", "faster")
    assert (new["target"], new["skipped"]) == ("lists.py::distinct", "the function is new")
    assert done.code == 1


def test_a_branch_with_no_change_passes(project):
    commit_all(project)
    done = project.run("verify", "--since", "HEAD")
    assert done.code == 0
    assert done.stdout.startswith("0 changed functions")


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
    assert [(f["target"], f["kind"]) for f in done.json["findings"]] == [("app.py::new", "hot")]
    assert not any("merge base" in note for note in done.json["notes"])


def test_a_file_that_no_longer_parses_fails_the_branch(project):
    commit_all(project)
    project.write("slow.py", "def dedupe(:\n")
    done = project.run("verify", "--since", "main")
    assert done.code == 2
    assert done.stdout.startswith("error: slow.py: ")


def test_a_broken_function_ends_with_its_verdict(project):
    commit_all(project)
    project.write("slow.py", ORIGINAL.replace("return unique", "return items"))
    assert "slow.py:4:1: different: dedupe: " in project.run("verify", "--since", "main").stdout
