"""The sandbox that the fork server builds once, and that each forked child enters. Linux only."""

import ctypes
import errno
import os
import pwd
import resource
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import landlockpy
import seccompy
from landlockpy import AccessFS, Ruleset, Scope

from grader.sandbox import paths
from grader.sandbox.syscalls import build_child_filter, build_server_filter

assert sys.platform == "linux"

_PR_SET_PDEATHSIG = 1
_OPEN_FILES = 256
_CHILDREN_PER_RULESET = 200
_SCRATCH_ACCESS = (
    AccessFS.READ_FILE
    | AccessFS.READ_DIR
    | AccessFS.WRITE_FILE
    | AccessFS.TRUNCATE
    | AccessFS.MAKE_REG
    | AccessFS.MAKE_DIR
    | AccessFS.MAKE_SYM
    | AccessFS.REMOVE_FILE
    | AccessFS.REMOVE_DIR
    | AccessFS.REFER
)


class Sandbox:
    """A Landlock ruleset, a seccomp filter and resource limits, as far as the kernel has them."""

    def __init__(self, readable: list[str], secrets: list[str], user: str, enabled: bool) -> None:
        self._prctl = ctypes.CDLL(None).prctl
        self._user = pwd.getpwnam(user) if user else None
        self._filter = _compile_filter() if enabled else None
        self._build = partial(_build_ruleset, readable, secrets)
        self._ruleset = self._build() if enabled and _is_landlock_supported() else None
        self._child_count = 0
        self._mapped_bytes = _measure_mapped_bytes()

    @property
    def is_complete(self) -> bool:
        return self._filter is not None and self._ruleset is not None

    @property
    def forbids_processes(self) -> bool:
        return self._filter is not None

    def limit_server(self) -> None:
        """Leave this process only what it needs to start children."""
        if self._filter:
            build_server_filter().load()

    @contextmanager
    def confine_server(self, directory: str, memory: int) -> Iterator[None]:
        """Give this process a child's access to files, for good, and its `memory` in the context.

        Its children can then write only below `directory`.
        """
        ruleset = self._build()
        ruleset.allow_path("/proc", AccessFS.READ_FILE | AccessFS.READ_DIR)
        ruleset.allow_path(directory, _SCRATCH_ACCESS)
        ruleset.restrict()
        ruleset.close()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (self._mapped_bytes + memory, limits[1]))
        yield
        resource.setrlimit(resource.RLIMIT_AS, limits)

    def refresh_ruleset(self) -> None:
        """Count a child, and rebuild the ruleset periodically, since children leave stale rules."""
        self._child_count += 1
        if self._ruleset and self._child_count % _CHILDREN_PER_RULESET == 0:
            self._ruleset.close()
            self._ruleset = self._build()

    def enter(self, directory: str, memory: int, file_size: int) -> bool:
        """Sandbox this process irreversibly, with `directory` writable.

        Returns whether the machine grants the full `memory` and `file_size`, which are in bytes.
        """
        os.setsid()  # away from the terminal and its Ctrl-C
        # The student's memory comes on top of whatever Python and the libraries hold already.
        has_memory = _set_resource_limit(resource.RLIMIT_AS, self._mapped_bytes + memory)
        has_disk = _set_resource_limit(resource.RLIMIT_FSIZE, file_size)
        _set_resource_limit(resource.RLIMIT_NOFILE, _OPEN_FILES)
        _set_resource_limit(resource.RLIMIT_CORE, 0)
        if self._user:
            os.setgroups([])
            os.setgid(self._user.pw_gid)
            os.setuid(self._user.pw_uid)
        self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # after setuid, which clears it
        if self._ruleset:
            # scikit-learn reads its own memory map. While this is open, the rule's inode stays put.
            with suppress(FileNotFoundError):
                os.open("/proc/self", os.O_PATH)
                self._ruleset.allow_path(f"/proc/{os.readlink('/proc/self')}", AccessFS.READ_FILE)
            self._ruleset.allow_path(directory, _SCRATCH_ACCESS)
            if self._ruleset.abi_version < 2:
                for name in ("rename", "replace"):
                    setattr(os, name, _wrap_rename_with_copy(getattr(os, name)))
            self._ruleset.restrict()
            self._ruleset.close()
        if self._filter:
            self._filter.load()
        return has_memory and has_disk


def _measure_mapped_bytes() -> int:
    with open("/proc/self/statm", "rb", buffering=0) as sizes:
        return int(sizes.read().split()[0]) * resource.getpagesize()


def _set_resource_limit(kind: int, requested: int) -> bool:
    """Set the limit `kind` to `requested`. Return False if the hard limit is lower."""
    ceiling = resource.getrlimit(kind)[1]
    granted = requested if ceiling == resource.RLIM_INFINITY else min(requested, ceiling)
    resource.setrlimit(kind, (granted, granted))
    return granted == requested


def _compile_filter() -> seccompy.Filter | None:
    """Return the child's seccomp filter, or None where seccomp is unsupported."""
    try:
        rules = build_child_filter() if seccompy.supported() else None
        _ = rules and rules.program  # compiled here, so that no child pays for it
    except (seccompy.UnsupportedError, OSError):  # as on armv7 and ppc64le
        return None
    return rules


def _wrap_rename_with_copy(rename: Callable[..., None]) -> Callable[..., None]:
    """Wrap `rename` to copy across directories, which Landlock before ABI 2 refuses to move."""

    def move(source: Any, target: Any, **options: Any) -> None:
        try:
            rename(source, target, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or options:
                raise
            if os.path.isdir(source):
                shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
                shutil.rmtree(source)
            else:
                shutil.copyfile(source, target)
                os.remove(source)

    return move


def _is_landlock_supported() -> bool:
    try:
        return landlockpy.supported()
    except OSError:  # a container's own filter may refuse the question
        return False


def _build_ruleset(readable: list[str], secrets: list[str]) -> Ruleset:
    """Return a Landlock ruleset that allows reading `readable`, except `secrets` and courses."""
    ruleset = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    roots = paths.list_readable_roots(readable)
    hidden = [*(Path(secret).resolve() for secret in secrets), *paths.find_installed_courses(roots)]
    # Each path once, though one root may hold another.
    covered = {
        path: is_readable
        for root in roots
        for path, is_readable in paths.iter_allowed_paths(root, hidden)
    }
    for path, is_readable in covered.items():
        access = AccessFS.READ_FILE if is_readable else AccessFS.NONE
        with suppress(PermissionError, FileNotFoundError):
            ruleset.allow_path(path, access | AccessFS.READ_DIR if path.is_dir() else access)
    ruleset.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
    return ruleset
