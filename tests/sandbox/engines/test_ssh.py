"""DOCKER_HOST=ssh://, through a server on loopback that stands for the machine with the engine."""

import gc
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import paramiko
import pytest

from sandbox import Options, SandboxError, open_sandbox
from sandbox.engines import container
from tests.sandbox.driving import load, require, value, write


class Machine(paramiko.ServerInterface):
    def __init__(self, key, environment):
        self._key, self._environment = key, environment

    def get_allowed_auths(self, username):
        return "publickey"

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if key == self._key else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        assert command == b"docker system dial-stdio"
        ours, theirs = socket.socketpair()
        with theirs:
            dial = subprocess.Popen(
                command.split(), stdin=theirs, stdout=theirs, env=self._environment
            )
        for ends in ((channel, ours), (ours, channel)):
            threading.Thread(target=relay, args=(*ends, dial), daemon=True).start()
        return True


def relay(source, sink, dial):
    with suppress(OSError, EOFError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    dial.wait()


@pytest.fixture
def known_hosts(tmp_path, monkeypatch):
    require("docker")
    key = paramiko.ECDSAKey.generate()
    machine, transports = Machine(key, dict(os.environ)), []

    def serve(listener):
        with suppress(OSError):
            transports.append(paramiko.Transport(listener.accept()[0]))
            transports[0].add_server_key(key)
            transports[0].start_server(threading.Event(), machine)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        port = listener.getsockname()[1]
        line = f"[127.0.0.1]:{port} {key.get_name()} {key.get_base64()}\n"
        folder = write(tmp_path / "home/.ssh", {"known_hosts": line})
        key.write_private_key_file(str(folder / "id_ecdsa"))
        monkeypatch.setenv("HOME", str(folder.parent))
        monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
        monkeypatch.setenv("DOCKER_HOST", f"ssh://me@127.0.0.1:{port}")
        yield folder / "known_hosts"
    # The SDK closes its channels when they are collected, which needs the other end.
    gc.collect()
    for transport in transports:
        transport.close()


def test_jobs_run_on_an_engine_behind_ssh(known_hosts, small_project, monkeypatch):
    # The engine is this machine's after all, which saves building an image.
    monkeypatch.setattr(container, "_shares_files", lambda api, info: True)
    with open_sandbox(small_project, Options("docker")) as box:
        assert len(value(load(box), "'x' * 500_000")) == 500_000


def test_an_unknown_machine_is_one_clear_error(known_hosts, small_project):
    known_hosts.write_text("")
    with (
        open_sandbox(small_project, Options("docker")) as box,
        pytest.raises(SandboxError, match=r"over SSH.*known_hosts"),
    ):
        load(box)


def test_ssh_is_imported_only_once_it_is_used():
    code = """
import sys, sandbox.engines.container, docker.transport.sshconn as ssh
assert "paramiko" not in sys.modules
assert ssh.paramiko.SSHClient is sys.modules["paramiko"].SSHClient
"""
    subprocess.run([sys.executable, "-c", code], check=True)
