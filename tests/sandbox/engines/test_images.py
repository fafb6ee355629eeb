"""Docker's image mode, with an image made from the local interpreter in place of a registry's."""

import importlib.util
import io
import json
import os
import re
import secrets
import subprocess
import sys
import sysconfig
import tarfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import docker
import pytest

from optimizer.execution.pool import Pool
from sandbox import BadInterpreter, End, Options, open_sandbox
from sandbox.engines import container, images
from tests.sandbox.driving import load, require, run, value, write

UNNEEDED = re.compile(r"/(test|idlelib|site-packages|ensurepip|config-3[^/]*)$|\.opt-\d\.pyc$")


def metadata(name: str) -> str:
    return f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"


def make_wheel(folder: Path) -> Path:
    path = folder / "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("tiny.py", "WHERE = 'the image'")
        wheel.writestr("tiny-1.0.dist-info/METADATA", metadata("tiny"))
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    return path


def pack_interpreter(archive: Path, pip: Path) -> None:
    python = Path(sys.executable).resolve()
    library = Path(sysconfig.get_path("stdlib"))
    programs = [python, Path("/bin/sh"), *library.glob("lib-dynload/*.so")]
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    with tarfile.open(archive, "w", dereference=True) as tar:
        for file in {"/bin/sh", *map(os.path.normpath, re.findall(r"(/\S+) \(0x", linked))}:
            tar.add(file)
        tar.add(python, str(python.with_name("python3")))
        tar.add(library, filter=lambda member: None if UNNEEDED.search(member.name) else member)
        tar.add(pip, "/tools/pip")
        tar.add(make_wheel(archive.parent), "/tools/tiny-1.0-py3-none-any.whl")


@pytest.fixture(scope="module")
def api() -> Iterator[Any]:
    require("docker")
    with closing(docker.from_env()) as client:
        yield client.api


@pytest.fixture(scope="module")
def repository(api: Any) -> Iterator[str]:
    name = f"optimize-test-{secrets.token_hex(4)}"
    yield name
    for image in api.images(name):
        for tag in image["RepoTags"]:
            api.remove_image(tag, force=True)


@pytest.fixture(scope="module")
def python_image(api: Any, repository: str, tmp_path_factory: pytest.TempPathFactory) -> str:
    pip = importlib.util.find_spec("pip")
    if not (pip and pip.origin and sys.platform == "linux"):
        pytest.skip("making an image of this interpreter needs Linux and pip")
    archive = tmp_path_factory.mktemp("image") / "image.tar"
    pack_interpreter(archive, Path(pip.origin).parent)
    settings = f"PATH={Path(sys.executable).resolve().parent}:/bin PYTHONPATH=/tools"
    changes = [f"ENV {settings} PIP_NO_INDEX=1 PIP_FIND_LINKS=/tools PIP_BREAK_SYSTEM_PACKAGES=1"]
    api.import_image_from_file(str(archive), repository=repository, tag="python", changes=changes)
    archive.unlink()
    return f"{repository}:python"


def test_a_named_image_gets_a_read_only_upload(
    api: Any, python_image: str, small_project: Path
) -> None:
    write(small_project, {"helper.py": "N = 4", ".env": "planted"})
    with Pool(small_project, Options(image=python_image), size=1) as pool:
        box = pool.first
        version = load(box, "import helper", hash_seed=2)
        assert value(version, "helper.N, os.listdir('/tools') != []") == (4, True)
        assert ".env" not in value(version, "os.listdir(os.path.dirname(__file__))")
        for path in ("__file__", "__file__ + '.new'", "'/optimize/new'"):
            assert value(version, f"attempt(lambda: open({path}, 'w'))") == "refused"
        assert run(version, "time.sleep(600)", stall=0.1).end is End.TIMED_OUT
        write(small_project, {"helper.py": "N = 5"})
        assert pool.refresh()
        assert value(version, "helper.N") == 5
        (running,) = api.containers(filters={"ancestor": python_image})
    (upload,) = running["Mounts"]
    assert api.volumes({"name": upload["Name"]})["Volumes"] in (None, [])


@pytest.fixture
def stale_credentials(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    write(tmp_path, {"docker/config.json": json.dumps({"credsStore": "uninstalled"})})
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))


@pytest.mark.usefixtures("stale_credentials")
@pytest.mark.filterwarnings("ignore:docker-credential")
def test_a_stale_store_of_credentials_does_not_stop_a_pull(api: Any, small_project: Path) -> None:
    asked = []

    class EmptyRegistry(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), EmptyRegistry) as registry:
        threading.Thread(target=registry.serve_forever, args=[0.01], daemon=True).start()
        options = Options(image=f"127.0.0.1:{registry.server_port}/absent")
        with (
            open_sandbox(small_project, options) as box,
            pytest.raises(BadInterpreter, match="pulled"),
        ):
            load(box)
        registry.shutdown()
    assert asked


@pytest.mark.usefixtures("stale_credentials")
def test_a_remote_engine_gets_an_image_that_is_built_once(
    api: Any,
    python_image: str,
    repository: str,
    small_project: Path,
    monkeypatch: pytest.MonkeyPatch,
    caplog: pytest.LogCaptureFixture,
) -> None:
    monkeypatch.setattr(container, "_shares_files", lambda api, info: False)
    monkeypatch.setattr(images, "BASE_IMAGE", python_image)
    monkeypatch.setattr(images, "REPOSITORY", repository)
    environment = small_project / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    names = ("tiny", "mac_only", "private", "pure", "own")
    write(
        next(environment.glob("lib/python*/site-packages")),
        {f"{name}-1.0.dist-info/METADATA": metadata(name) for name in names}
        | {"private-1.0.dist-info/direct_url.json": '{"url": "file:///wheels"}'}
        | {"pure.py": "WHERE = 'the host'", "pure-1.0.dist-info/WHEEL": "Tag: py3-none-any"}
        | {"pure-1.0.dist-info/RECORD": "pure.py,,\n../../../bin/pure,,"}
        | {"own-1.0.dist-info/direct_url.json": '{"dir_info": {"editable": true}}'},
    )
    options = Options("docker", python=environment)

    with open_sandbox(small_project, options) as box:
        assert value(load(box, "import tiny"), "tiny.WHERE") == "the image"
        version = load(box, "import importlib.metadata, pure")
        assert value(version, "pure.WHERE, importlib.metadata.version('own')") == (
            "the host",
            "1.0",
        )
        notes = box.notes
    assert "Building an image with 4 package(s)" in caplog.text
    assert "lacks private" in notes[1]
    assert "mac-only==1.0 did not install" in notes[2]

    monkeypatch.setattr(images, "_build", lambda *arguments: pytest.fail("built again"))
    with open_sandbox(small_project, options) as box:
        assert value(load(box, "import tiny"), "tiny.WHERE") == "the image"
        assert box.notes == notes


def test_an_image_without_python_is_the_users_to_fix(
    api: Any, repository: str, small_project: Path
) -> None:
    nothing = io.BytesIO()
    tarfile.open(fileobj=nothing, mode="w").close()
    api.import_image_from_data(nothing.getvalue(), repository=repository, tag="bare")
    with (
        open_sandbox(small_project, Options(image=f"{repository}:bare")) as box,
        pytest.raises(BadInterpreter, match="Python did not start"),
    ):
        load(box)
    assert api.containers(all=True, filters={"ancestor": f"{repository}:bare"}) == []


@pytest.mark.usefixtures("api")
def test_a_malformed_image_name_is_the_users_to_fix(small_project: Path) -> None:
    with (
        open_sandbox(small_project, Options(image="Not A Name")) as box,
        pytest.raises(BadInterpreter, match="Not A Name"),
    ):
        load(box)


def test_only_docker_runs_an_image(small_project: Path) -> None:
    with (
        open_sandbox(small_project, Options("local", image="any")) as box,
        pytest.raises(BadInterpreter, match="cannot run an image"),
    ):
        load(box)
