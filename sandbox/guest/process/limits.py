"""What each process in the guest gives up, on top of what the engine took from all of them."""

from __future__ import annotations

import errno
import os
import resource
import signal
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

from .scratch import MAX_BYTES

# Allocators and threads reserve addresses that they never use. The data limit is the real one,
# and this only bounds shared mappings, which that one does not count.
_SPARE_ADDRESSES = 2 << 30

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_SECCOMP = 1, 4, 22
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_LANDLOCK_CREATE, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 444, 445, 446
_LANDLOCK_REFER, _LANDLOCK_SCOPE_SIGNAL = 1 << 13, 2
_CAPABILITY_VERSION, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1


class _Calls(NamedTuple):
    """One processor's numbers for the system calls that a version is kept from."""

    processor: int
    # setpgid and setsid do nothing, so that one signal to the group ends every descendant.
    ignored: tuple[int, ...]
    # shmget, semget, msgget, mq_open and ioprio_set have effects that outlive the caller.
    refused: tuple[int, ...]
    # prlimit64 and the sched_set family could cripple another process, named by the first argument.
    own_only: tuple[int, ...]
    setpriority: int


_SYSTEM_CALLS = {
    "x86_64": _Calls(
        0xC000003E, (109, 112), (29, 64, 68, 240, 251), (302, 142, 144, 203, 314), 141
    ),
    "aarch64": _Calls(
        0xC00000B7, (154, 157), (194, 190, 186, 180, 30), (261, 118, 119, 122, 274), 140
    ),
}

try:
    import ctypes

    _libc = ctypes.CDLL(None) if sys.platform == "linux" else None
except (ImportError, OSError):
    _libc = None


def _call(function: str, *arguments: int | bytes) -> int:
    if _libc is None:
        return -1
    widened = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    return int(getattr(_libc, function)(*widened))


def _prctl(option: int, first: int, second: int | bytes = 0) -> bool:
    return _call("prctl", option, first, second, 0, 0) == 0


def missing_guards() -> list[str]:
    if _libc is None:
        return ["this interpreter cannot call the Linux kernel, so a job can disturb later jobs"]
    if os.uname().machine not in _SYSTEM_CALLS:
        return ["on this processor a job can leave a process running until the sandbox closes"]
    return []


def become_supervisor() -> None:
    # As process 1 of a container, it then receives no signal from inside.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    if os.geteuid() == 0:
        # Root could lift every limit below. It may still need to read another user's packages.
        kept = _CAP_DAC_OVERRIDE
        header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
        _call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    _hide_memory()


def _hide_memory() -> None:
    """Close this process's memory and descriptors to other processes of the same user."""
    _prctl(_PR_SET_DUMPABLE, 0)


def become_version(scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _hide_memory()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _lower(resource.RLIMIT_FSIZE, MAX_BYTES)
    _filter_system_calls()
    separate_from_parent(scratch)


def separate_from_parent(scratch: str) -> None:
    """Die with the parent, and lose the right to signal or trace anything but descendants."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    rules = struct.pack("3Q", _LANDLOCK_REFER, 0, _LANDLOCK_SCOPE_SIGNAL)
    ruleset = _call("syscall", _LANDLOCK_CREATE, rules, len(rules), 0)
    if ruleset < 0:
        return
    # A Landlock layer forbids moving files between folders unless it says otherwise.
    folder = os.open(scratch, os.O_RDONLY)
    _call("syscall", _LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", _LANDLOCK_REFER, folder), 0)
    _call("syscall", _LANDLOCK_RESTRICT, ruleset, 0)
    os.close(folder)
    os.close(ruleset)


def _filter_system_calls() -> None:
    calls = _SYSTEM_CALLS.get(os.uname().machine)
    if _libc is None or calls is None:
        return
    # A seccomp program: each step is an operation, two jump distances and a value.
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    number_at, processor_at, first_argument_at, second_argument_at = 0, 4, 16, 24
    fail, allow, x32_calls = 0x50000, 0x7FFF0000, 0x40000000
    program = [
        (load, 0, 0, processor_at),
        (if_equal, 1, 0, calls.processor),
        (answer, 0, 0, fail | errno.ENOSYS),
        (load, 0, 0, number_at),
        (if_at_least, 0, 1, x32_calls),
        (answer, 0, 0, fail | errno.ENOSYS),
    ]
    for numbers, error in ((calls.ignored, 0), (calls.refused, errno.EPERM)):
        for number in numbers:
            program += [(if_equal, 0, 1, number), (answer, 0, 0, fail | error)]
    must_be_zero = [(number, first_argument_at) for number in (*calls.own_only, calls.setpriority)]
    for number, argument_at in [*must_be_zero, (calls.setpriority, second_argument_at)]:
        program += [
            (if_equal, 0, 4, number),
            (load, 0, 0, argument_at),
            (if_equal, 1, 0, 0),
            (answer, 0, 0, fail | errno.EPERM),
            (load, 0, 0, number_at),
        ]
    program.append((answer, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    _prctl(_PR_SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)))


def limit_memory(extra: int, *, for_good: bool) -> None:
    """Allow `extra` bytes beyond what the process holds now."""
    try:
        fd = os.open("/proc/self/statm", os.O_RDONLY)
    except FileNotFoundError:
        return
    pages = os.read(fd, 256).split()
    os.close(fd)
    addresses, data = (int(pages[column]) * resource.getpagesize() for column in (0, 5))
    _lower(resource.RLIMIT_DATA, data + extra, for_good=for_good)
    _lower(resource.RLIMIT_AS, addresses + extra + _SPARE_ADDRESSES, for_good=for_good)


def _lower(kind: int, value: int, *, for_good: bool = True) -> None:
    # The refusal means that the user's own limit is lower already.
    with suppress(ValueError):
        resource.setrlimit(kind, (value, value if for_good else resource.getrlimit(kind)[1]))
