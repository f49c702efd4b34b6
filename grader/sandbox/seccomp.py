"""The system calls that student code may make. Any other fails with "not permitted".

Nothing here opens a socket, starts a process, sends a signal, or changes a file's owner, mode or
times, which closes the gaps that Landlock leaves.
"""

import ctypes
import errno
import os
import struct

from grader.sandbox import linux

# name:x86-64 number:arm64 number, from the kernel's unistd headers.
_ALLOWED = """
    read:0:63 write:1:64 readv:19:65 writev:20:66 pread64:17:67 pwrite64:18:68 lseek:8:62
    close:3:57 dup:32:23 dup2:33: dup3:292:24 pipe:22: pipe2:293:59 fsync:74:82 ftruncate:77:46
    fdatasync:75:83

    stat:4: lstat:6: fstat:5:80 newfstatat:262:79 statx:332:291 access:21: faccessat:269:48
    readlink:89: readlinkat:267:78 getdents64:217:61 getcwd:79:17 chdir:80:49 fchdir:81:50
    umask:95:166 mkdir:83: mkdirat:258:34 rmdir:84: unlink:87: unlinkat:263:35 rename:82:
    renameat:264:38 renameat2:316:276

    brk:12:214 mmap:9:222 munmap:11:215 mremap:25:216 mprotect:10:226 madvise:28:233
    msync:26:227 mbind:237:235 membarrier:324:283

    rt_sigaction:13:134 rt_sigprocmask:14:135 rt_sigreturn:15:139 rt_sigsuspend:130:133
    sigaltstack:131:132 pause:34: alarm:37: setitimer:38:103 restart_syscall:219:128

    futex:202:98 set_robust_list:273:99 rseq:334:293 sched_yield:24:124
    sched_getaffinity:204:123 getcpu:309:168 exit:60:93 exit_group:231:94

    nanosleep:35:101 clock_nanosleep:230:115 clock_gettime:228:113 clock_getres:229:114
    gettimeofday:96:169 time:201: times:100:153 getrusage:98:165 getrlimit:97:163
    sysinfo:99:179 uname:63:160 getrandom:318:278 getpid:39:172 getppid:110:173 gettid:186:178
    getuid:102:174 geteuid:107:175 getgid:104:176 getegid:108:177

    poll:7: ppoll:271:73 select:23: pselect6:270:72 epoll_create1:291:20 epoll_ctl:233:21
    epoll_wait:232: epoll_pwait:281:22 sendto:44:206 recvfrom:45:207 getsockname:51:204
"""
_CLONE_THREAD = 0x10000
_OPEN_MODE = os.O_ACCMODE | os.O_TRUNC
# Before its third version Landlock lets a read-only open truncate, so O_TRUNC needs writing.
_OPENS = [0, 1, 2, os.O_TRUNC | os.O_WRONLY, os.O_TRUNC | os.O_RDWR]
_WHOLE = 0xFFFFFFFF
# Every limit but those on CPU time (0 and 15). Passing a lowered one of those ends in SIGKILL, by
# which a student could make a failure look like a fault of the machine.
_HARMLESS_LIMITS = list(range(1, 15))
# call: conditions that must all hold, each as (which argument, a mask for it, the allowed values)
_CONDITIONAL = {
    "open:2:": [(1, _OPEN_MODE, _OPENS)],
    "openat:257:56": [(2, _OPEN_MODE, _OPENS)],
    "clone:56:220": [(0, _CLONE_THREAD, [_CLONE_THREAD])],  # threads, not processes
    "prlimit64:302:261": [(0, _WHOLE, [0]), (1, _WHOLE, _HARMLESS_LIMITS)],  # its own limits
    "socketpair:53:199": [(1, 0xF, [1])],  # for asyncio; a stream pair can reach nobody else
    # Copying descriptors, their flags, and sqlite3's locks. Not F_SETOWN or FIOSETOWN, which aim
    # signals.
    "fcntl:72:25": [(1, _WHOLE, [0, 1, 2, 3, 4, 5, 6, 1030])],
    "ioctl:16:29": [(1, _WHOLE, [0x5401, 0x5413, 0x5421, 0x5450, 0x5451])],
}
_ARCHITECTURES = {"x86_64": (1, 0xC000003E), "aarch64": (2, 0xC00000B7)}
# The C library tries newer calls first, and falls back only when told that there are none.
# The range holds io_uring and every x32 call too.
_FIRST_NEWER_CALL = 424

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data


class _Program(ctypes.Structure):
    """The kernel's struct sock_fprog."""

    _fields_ = [("length", ctypes.c_ushort), ("steps", ctypes.c_char_p)]


def _step(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_so, skip_if_not, value)


def _refuse_unless_one_of(values: list[int]) -> list[bytes]:
    """Steps that refuse the call, or go on to the next step if the loaded word is among these."""
    tests = [_step(_IF_EQUAL, value, len(values) - index) for index, value in enumerate(values)]
    return [*tests, _step(_RETURN, _FAIL_WITH | errno.EPERM)]


def _allow_if(conditions: list[tuple[int, int, list[int]]]) -> list[bytes]:
    steps = []
    for argument, mask, values in conditions:
        steps += [_step(_LOAD, _ARGUMENTS + 8 * argument), _step(_AND, mask)]
        steps += _refuse_unless_one_of(values)
    return [*steps, _step(_RETURN, _ALLOW)]


def _allow_calls(numbers: list[int]) -> list[bytes]:
    """A binary search, since the kernel runs a new filter once for every call that exists."""
    if len(numbers) <= 8:
        return [*_refuse_unless_one_of(numbers), _step(_RETURN, _ALLOW)]
    middle = len(numbers) // 2
    lower, upper = _allow_calls(numbers[:middle]), _allow_calls(numbers[middle:])
    return [_step(_IF_AT_LEAST, numbers[middle], len(lower)), *lower, *upper]


def build() -> "ctypes._Pointer[_Program] | None":
    """The filter for this machine, or None for a processor whose call numbers we lack."""
    if os.uname().machine not in _ARCHITECTURES or struct.calcsize("P") != 8:
        return None
    column, architecture = _ARCHITECTURES[os.uname().machine]
    no_such_call = _step(_RETURN, _FAIL_WITH | errno.ENOSYS)
    steps = [_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, architecture, 1), no_such_call]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _FIRST_NEWER_CALL, 0, 1), no_such_call]
    for call, conditions in _CONDITIONAL.items():
        if number := call.split(":")[column]:
            test = _allow_if(conditions)
            steps += [_step(_IF_EQUAL, int(number), 0, len(test)), *test]
    numbers = [call.split(":")[column] for call in _ALLOWED.split()]
    steps += _allow_calls(sorted(int(number) for number in numbers if number))
    return ctypes.pointer(_Program(len(steps), b"".join(steps)))


def enforce(program: "ctypes._Pointer[_Program]") -> None:
    linux.prctl(linux.PR_SET_SECCOMP, 2, program)  # 2 is SECCOMP_MODE_FILTER
