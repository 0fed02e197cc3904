"""How much memory this process may use.

What is free just now is never asked, since the weights would then depend on what other programs
were doing.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import platform
import re
import resource
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from doppio.runtime.threads import allotted_threads, visible_cores

MB, GB = 2**20, 2**30
_PROGRAM = 1 * GB  # resident, beside the tensors: Python, TensorFlow and the traced graphs
_GRAPHS = 640 * MB  # address space that they take after TensorFlow is imported
_THREADS_PER_CORE, _USUAL_STACK = 3, 8 * MB
_SHARE_OF_MACHINE = 0.9
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h
ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_KERNELS_PER_CORE = 768 * MB  # each thread keeps the code that oneDNN makes for each shape
_FEW_KERNELS_PER_CORE = 128 * MB  # the same, erring high, under models/cpu_products.py
_CGROUP_FILES = {"cgroup": ("memory.limit_in_bytes",), "cgroup2": ("memory.max", "memory.high")}


class MemoryLimit(NamedTuple):
    """A limit on this process's memory, and the part of it that tensors may take, in bytes."""

    name: str
    size: int
    for_tensors: int

    def __str__(self) -> str:
        return f"{self.name} of {self.size / GB:.1f} GB"


def tightest_limit(reserved: int) -> MemoryLimit:
    """Return the limit that leaves least for tensors: the machine's, the cgroup's or ulimit's.

    Call this before TensorFlow has run anything. `reserved` bytes are for the examples.
    """

    def set_aside(size: int) -> int:
        return reserved + min(_kernel_bytes(), size // 3)

    def resident(name: str, size: int, usable: float = 1.0) -> MemoryLimit:
        # Much of the program is files that the kernel can drop, so a small model always has room.
        return MemoryLimit(
            name, size, max(int(usable * size) - _PROGRAM - set_aside(size), size // 8)
        )

    page = os.sysconf("SC_PAGE_SIZE")
    machine = page * os.sysconf("SC_PHYS_PAGES")
    limits = [resident("the machine's memory", machine, _SHARE_OF_MACHINE)]
    if size := cgroup_limit():
        limits.append(resident("the cgroup's memory limit", size))
    if size := _soft_limit(resource.RLIMIT_AS):
        with contextlib.suppress(OSError):  # only Linux has /proc, and only it enforces this
            mapped = page * int(Path("/proc/self/statm").read_bytes().split()[0])
            stack = _soft_limit(resource.RLIMIT_STACK) or _USUAL_STACK
            # Some of TensorFlow's pools take no notice of the job's share.
            stacks = _THREADS_PER_CORE * visible_cores() * stack
            left = size - mapped - stacks - _GRAPHS - set_aside(size)
            limits.append(MemoryLimit("the address-space limit (ulimit -v)", size, left))
    return min(limits, key=lambda limit: limit.for_tensors)


def bytes_beside_tensors() -> int:
    """Return the most that the program and oneDNN's kernels take."""
    return _PROGRAM + _kernel_bytes()


def _kernel_bytes() -> int:
    return _KERNELS_PER_CORE * allotted_threads() if os.environ.get(ONEDNN) == "1" else 0


def hold_tensors_to(limit: MemoryLimit) -> None:
    """Make TensorFlow raise an error at the limit, where the kernel would kill without a word.

    Its oneDNN allocator reads this once, when it is first used. The pool doubles as it grows, so
    it would also take address space that threads and NumPy still need.
    """
    if "TF_MKL_ALLOC_MAX_BYTES" not in os.environ:
        os.putenv("TF_MKL_ALLOC_MAX_BYTES", str(max(limit.for_tensors, 0)))


def allow_few_kernels() -> None:
    """Keep oneDNN on under a cgroup's limit that is too tight only for a model with many kernels.

    Call this before `adapt_to_limits`. The code that oneDNN makes takes more address space than
    memory, so `ulimit -v` gets no such allowance.
    """
    size, ample = cgroup_limit(), max(2 * GB, 3 * _FEW_KERNELS_PER_CORE * allotted_threads())
    is_allowed = size and size >= ample and not _soft_limit(resource.RLIMIT_AS)
    if is_allowed and platform.machine() == "x86_64":
        os.environ.setdefault(ONEDNN, "1")


def adapt_to_limits() -> None:
    """Under a tight memory limit, set up malloc and oneDNN to trade speed for room.

    Call this before TensorFlow is imported.
    """
    address_space = _soft_limit(resource.RLIMIT_AS)
    if address_space:  # of which glibc would reserve 64 MB for each thread
        _set_malloc_option(_M_ARENA_MAX, 1)
    ample = 2 * GB + 3 * _KERNELS_PER_CORE * allotted_threads()
    is_tight = any(size and size < ample for size in (address_space, cgroup_limit()))
    if is_tight and os.environ.setdefault(ONEDNN, "0") == "0":
        _set_malloc_option(_M_MMAP_THRESHOLD, MB)  # so that a freed tensor leaves no gap behind


def release_freed_memory() -> None:
    """Hand malloc's free pages back to the system.

    Optimising a graph leaves some 200 MB of them in a thread's own arena, where no other looks.
    """
    with contextlib.suppress(AttributeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def _set_malloc_option(option: int, value: int) -> None:
    with contextlib.suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(option, value)


def cgroup_limit(process: Path = Path("/proc/self")) -> int | None:
    """Return the lowest memory limit of the process's cgroup and those above it, if any.

    It reads cgroups v1 and v2.
    """
    sizes = []
    with contextlib.suppress(OSError):
        for path in _cgroup_files(process):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                sizes.append(int(path.read_bytes()))
    return min(sizes, default=None)


def _cgroup_files(process: Path) -> Iterator[Path]:
    """Yield each file that may hold a memory limit of the process."""
    groups = {}
    for line in os.fsdecode((process / "cgroup").read_bytes()).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for line in os.fsdecode((process / "mountinfo").read_bytes()).split("\n")[:-1]:
        where, _, what = line.partition(" - ")
        kind = what.split(" ")[0]
        if kind in groups:
            root, mount = map(_unescape, where.split(" ")[3:5])
            # A container may see only its own part of the tree.
            own = groups[kind]
            own = own.relative_to(root) if own.is_relative_to(root) else PurePosixPath()
            for level in (own, *own.parents):
                yield from (Path(mount, level, name) for name in _CGROUP_FILES[kind])


def _unescape(field: str) -> str:
    """Decode the octal escapes in a field of mountinfo."""
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)


def _soft_limit(kind: int) -> int | None:
    """Return a soft resource limit, or None if it is unlimited."""
    soft = resource.getrlimit(kind)[0]
    return None if soft == resource.RLIM_INFINITY else soft
