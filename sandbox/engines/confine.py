"""A script that runs a command under sandlock, given its orders as JSON.

Sandlock kills only the top process when its own dies. So it lives here, apart from the host: when
the host is killed, the guest sees its input close and has time to end everything that it started.
"""

import ctypes
import json
import os
import struct
import sys

# Landlock does not govern a file's metadata, so on a writable mount these reach files outside.
_METADATA_CALLS = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat"),
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
)
_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_MOUNT_SETATTR, _WORKING_FOLDER, _RECURSIVE = 442, -100, 0x8000
_READ_ONLY, _PRIVATE = 1, 1 << 18
_NO_SETUID_OR_DEVICES = 2 | 4


def _call(function: str, *arguments: int | bytes) -> None:
    widened = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*widened) < 0:
        raise OSError(ctypes.get_errno(), f"{function} failed")


def _take_own_mounts(writable: dict[str, str]) -> None:
    """For this process and its descendants, make all read-only but some new folders in memory."""
    user, group = os.geteuid(), os.getegid()
    _call("unshare", _NEW_MOUNTS | (_NEW_USER if user else 0))
    if user:
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    change = struct.pack("4Q", _READ_ONLY, 0, _PRIVATE, 0)
    _call("syscall", _MOUNT_SETATTR, _WORKING_FOLDER, b"/", _RECURSIVE, change, len(change))
    for folder, options in writable.items():
        place = os.fsencode(folder)
        _call("mount", b"tmpfs", place, b"tmpfs", _NO_SETUID_OR_DEVICES, options.encode())


def _can_take_own_mounts(writable: dict[str, str]) -> bool:
    """Tried in a fork, since a system may refuse any step, and none can be undone."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        _take_own_mounts(writable)
        os._exit(0)
    finally:
        os._exit(1)


def _main() -> int:
    import_path, writable, with_mounts, without = json.loads(sys.argv[1])
    sys.path[:] = import_path
    has_mounts = _can_take_own_mounts(writable)
    if has_mounts:
        _take_own_mounts(writable)
    policy, command = with_mounts if has_mounts else without
    import sandlock

    sandbox = sandlock.Sandbox(
        **policy,
        clean_env=True,
        extra_deny_syscalls=() if has_mounts else _METADATA_CALLS,
        allow_degraded=[
            sandlock.Protection.FS_IOCTL_DEV,
            sandlock.Protection.SIGNAL_SCOPE,
            sandlock.Protection.ABSTRACT_UNIX_SOCKET_SCOPE,
        ],
    )
    with sandbox.popen(command) as process:
        return int(process.wait().exit_code)


if __name__ == "__main__":
    sys.exit(_main())
