"""A script that runs a command under sandlock, given a policy as JSON.

Sandlock kills only the top process when its own dies. So it lives here, apart from the host: when
the host is killed, the guest sees its input close and has time to end everything that it started.
"""

import json
import sys

# Landlock does not govern a file's metadata, so these would reach files outside.
_METADATA_CALLS = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat"),
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
)


def _main() -> int:
    import_path, policy, command = json.loads(sys.argv[1])
    sys.path[:] = import_path
    import sandlock

    sandbox = sandlock.Sandbox(
        **policy,
        clean_env=True,
        extra_deny_syscalls=_METADATA_CALLS,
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
