"""The system calls that student code may make. Any other fails with EPERM."""

import errno
import os
import socket
import sys
from contextlib import suppress

from seccompy import Action, ArgCmp, CmpOp, Filter

_ALLOWED = """
    read write readv writev pread64 pwrite64 lseek close fstat stat lstat newfstatat statx statfs
    fstatfs access faccessat faccessat2 getdents64 readlink readlinkat getcwd chdir fchdir mkdir
    mkdirat rmdir unlink unlinkat rename renameat renameat2 symlink symlinkat ftruncate fsync
    fdatasync flock umask dup dup2 dup3 pipe pipe2 sendfile fadvise64 mmap munmap mremap mprotect
    copy_file_range madvise msync brk mbind futex set_robust_list rseq sched_yield
    sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall pause alarm setitimer
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday times getrusage getrlimit
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait getpid gettid getppid
    getuid geteuid getgid getegid getrandom uname sysinfo exit exit_group getsockname recvfrom
"""
# shutil.copy insists on these, and Landlock does not guard them.
_WITHOUT_EFFECT = "chmod fchmod fchmodat fchmodat2 utime utimes utimensat"
# LLVM's OpenMP aborts if this fails, so it is a no-op: allowed, it could pin other processes.
_AFFINITY = "sched_setaffinity"
_NO_ATTRIBUTES = "listxattr llistxattr flistxattr"
# Their arguments are behind a pointer; on ENOSYS libc falls back to clone and openat.
_UNINSPECTABLE = "clone3 openat2"
# Needed to fork a child, sandbox it and kill it.
_SERVER_SYSCALLS = """
    recvmsg clone setsid prlimit64 setgroups setgid setuid prctl landlock_create_ruleset
    landlock_add_rule landlock_restrict_self seccomp kill wait4
"""
_CLONE_THREAD = 0x10000
_SOCKET_TYPE = 0xF
_FCNTL_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)  # descriptors, flags and locks; no signals
_IOCTL_REQUESTS = (0x5421, 0x5450, 0x5451)  # FIONBIO, FIONCLEX, FIOCLEX
_FICLONE = 0x40049409  # on EOPNOTSUPP, callers copy the file's bytes instead


def build_server_filter() -> Filter:
    """Return the fork server's filter. A child's filter then loads on top in half the time."""
    rules = build_child_filter()
    for name in _SERVER_SYSCALLS.split():
        rules.allow(name)
    return rules


def build_child_filter() -> Filter:
    """Return a filter that allows threads, but no processes, network, signals or raised limits."""
    if sys.platform != "linux":
        raise NotImplementedError
    rules = Filter(default=Action.ERRNO | errno.EPERM)
    for name in _ALLOWED.split():
        with suppress(ValueError):  # aarch64 lacks the older calls
            rules.allow(name)
    for names, code in ((_WITHOUT_EFFECT, 0), (_NO_ATTRIBUTES, 0), (_UNINSPECTABLE, errno.ENOSYS)):
        for name in names.split():
            with suppress(ValueError):
                rules.errno(name, code)
    rules.errno(_AFFINITY, 0)
    for name, flags in (("openat", 2), ("open", 1)):
        # Before ABI 3, Landlock lets a read-only open truncate.
        truncates = ArgCmp(flags, CmpOp.MASKED_EQ, os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE)
        with suppress(ValueError):
            rules.errno(name, errno.EACCES, args=[truncates])
            rules.allow(name)
    rules.allow("clone", args=[ArgCmp(0, CmpOp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD)])
    # asyncio wakes itself through a pair of sockets. A stream's two ends reach only each other.
    is_stream = ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_STREAM, _SOCKET_TYPE)
    rules.allow("socketpair", args=[ArgCmp(0, CmpOp.EQ, socket.AF_UNIX), is_stream])
    rules.allow("sendto", args={4: 0})
    rules.allow("prlimit64", args={0: 0, 2: 0})
    for command in _FCNTL_COMMANDS:
        rules.allow("fcntl", args=[ArgCmp(1, CmpOp.MASKED_EQ, command, 0xFFFFFFFF)])
    for request in _IOCTL_REQUESTS:
        rules.allow("ioctl", args=[ArgCmp(1, CmpOp.MASKED_EQ, request, 0xFFFFFFFF)])
    rules.errno("ioctl", errno.EOPNOTSUPP, args=[ArgCmp(1, CmpOp.MASKED_EQ, _FICLONE, 0xFFFFFFFF)])
    rules.errno("ioctl", errno.ENOTTY)
    return rules
