"""The `docker` engine: one locked-down container, spoken to over its standard streams."""

import os
import secrets
import socket
import struct
import sys
from contextlib import closing, suppress
from typing import Any

from sandbox.engines import base, daemon, images, layouts
from sandbox.engines.daemon import APIError, NotFound
from sandbox.errors import BadInterpreter, SandboxError
from sandbox.staging.interpreter import Interpreter
from sandbox.staging.stage import Stage

LABEL = "grounded-optimizer.host"

_WRITABLE = f"rw,exec,nosuid,nodev,{base.TMPFS_OPTIONS}"
_MAX_MEMORY = 16 << 30
_STREAM_HEADER = struct.Struct(">BxxxI")
_STANDARD_OUTPUT = 1


class DockerEngine:
    name = "docker"

    def __init__(self, stage: Stage, interpreter: Interpreter, image: str | None) -> None:
        self._stage = stage
        self._named_image = image
        self._api, info = daemon.connect()
        self._api.timeout = base.SILENCE
        if info.get("OSType") != "linux":
            raise SandboxError("Docker is not running Linux containers", "Switch it to them.")
        self._memory = min(_MAX_MEMORY, info["MemTotal"] * 3 // 4)
        self.notes = tuple(
            f"this Docker engine cannot limit {what}"
            for key, what in (("MemoryLimit", "total memory"), ("PidsLimit", "processes"))
            if not info.get(key)
        )
        try:
            if image is None and _shares_files(self._api, info):
                self._layout = layouts.mounted(stage, interpreter, images.empty(self._api))
            else:
                ready = images.named(self._api, image) if image else None
                ready = ready or images.built(self._api, interpreter, stage.project)
                self._layout = layouts.uploaded(stage, ready)
                self.notes += ready.notes
        except daemon.failures() as error:
            raise SandboxError(
                f"Docker failed: {daemon.reason(error)}", "Check that `docker info` works."
            ) from error
        self.uploads = bool(self._layout.uploaded)

    def connect(self) -> base.Connection:
        name = f"optimize-{secrets.token_hex(6)}"
        self._stage.guard_container(name)
        container = _Container(self._api, name)
        try:
            self._api.create_container_from_config(self._configuration(), name)
            if self.uploads:
                with layouts.archive(self._layout, self._stage) as archive:
                    self._api.put_archive(name, str(layouts.HOME), archive)
            container.attach()
            self._api.start(name)
        except BaseException as error:
            container.close()
            if isinstance(error, daemon.failures()):
                raise self.explain(daemon.reason(error)) from error
            raise
        return container

    def explain(self, last_words: str) -> SandboxError:
        if self._named_image and (
            "executable file not found" in last_words or "Error" in last_words
        ):
            return BadInterpreter(
                f"Python did not start in the image {self._named_image}: {last_words}",
                "The image needs Python 3.9 or later on its PATH, as python3.",
            )
        return SandboxError(
            f"the container did not start: {last_words}",
            "Check that `docker run` works."
            if self.uploads
            else "Check that `docker run` works and that other users may read the interpreter, "
            "or use --sandbox local.",
        )

    def _configuration(self) -> dict[str, Any]:
        layout = self._layout
        # The user's own id can read their packages. Root's would be too much to hand out.
        own = not self.uploads and os.getuid() != 0
        return {
            "Image": layout.image,
            "Entrypoint": layout.command,
            "Cmd": [],
            "Env": [f"{key}={value}" for key, value in layout.environment.items()],
            "User": f"{os.getuid()}:{os.getgid()}" if own else f"{layouts.NOBODY}:{layouts.NOBODY}",
            "WorkingDir": "/",
            "Hostname": "sandbox",
            "Labels": {LABEL: str(os.getpid())},
            "Healthcheck": {"Test": ["NONE"]},
            "NetworkDisabled": True,
            # With these, the guest's input closes when the host goes, however it goes.
            "OpenStdin": True,
            "StdinOnce": True,
            "AttachStdin": True,
            "HostConfig": {
                "AutoRemove": True,
                "NetworkMode": "none",
                "IpcMode": "none",
                "ReadonlyRootfs": True,
                "CapDrop": ["ALL"],
                # Relabelling the user's own files for SELinux would change them.
                "SecurityOpt": ["no-new-privileges", "label=disable"],
                "Memory": self._memory,
                "MemorySwap": self._memory,
                "PidsLimit": base.MAX_PROCESSES,
                "Init": False,
                "LogConfig": {"Type": "none"},
                "Mounts": layout.mounts,
                "Tmpfs": {
                    **dict.fromkeys(layout.writable, _WRITABLE),
                    "/dev/mqueue": "ro",
                },
            },
        }


def remove_containers(names: list[str]) -> None:
    for name in names:
        with suppress(SandboxError, *daemon.failures()), closing(daemon.connect()[0]) as api:
            api.remove_container(name, v=True, force=True)


def _shares_files(api: Any, info: dict[str, Any]) -> bool:
    """Whether the engine runs on this very machine, and so can mount the user's interpreter."""
    is_local = api.base_url == "http+docker://localhost"
    kernel: str = info["KernelVersion"]
    return sys.platform == "linux" and bool(is_local) and kernel == os.uname().release


class _Container:
    def __init__(self, api: Any, name: str) -> None:
        self._api = api
        self._name = name
        self._attachment: Any = None
        self._socket: Any = None
        self._buffer = bytearray()
        self._errors = b""

    def attach(self) -> None:
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attachment = self._api.attach_socket(self._name, streams)
        # Over a Unix socket or plain TCP the SDK returns a read-only file around the socket.
        self._socket = getattr(self._attachment, "_sock", self._attachment)
        self._socket.settimeout(base.SILENCE)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self) -> bytes:
        while True:
            if output := self._take_output():
                return output
            data = self._socket.recv(1 << 18)
            if not data:
                return b""
            self._buffer += data

    def _take_output(self) -> bytes:
        """Without a terminal, the engine interleaves the two streams in frames of its own."""
        output = []
        while len(self._buffer) >= _STREAM_HEADER.size:
            stream, size = _STREAM_HEADER.unpack_from(self._buffer)
            end = _STREAM_HEADER.size + size
            if len(self._buffer) < end:
                break
            body = self._buffer[_STREAM_HEADER.size : end]
            del self._buffer[:end]
            if stream == _STANDARD_OUTPUT:
                output.append(body)
            else:
                self._errors = (self._errors + body)[-base.LAST_WORDS :]
        return b"".join(output)

    def last_words(self) -> str:
        return self._errors.decode(errors="replace").strip()

    def hang_up(self) -> None:
        with suppress(*daemon.failures()):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with suppress(*daemon.failures()):
            try:
                self._api.remove_container(self._name, v=True, force=True)
            except NotFound:
                pass
            except APIError:
                # The engine is removing it already.
                self._api.wait(self._name, timeout=base.SILENCE, condition="removed")
        if self._attachment is not None:
            # Closed after its socket, the response makes Python 3.13 print a traceback.
            if (response := getattr(self._attachment, "_response", None)) is not None:
                response.close()
            self._attachment.close()
            self._socket.close()
