/* Tells from a blocked thread's system call what it is waiting for. */
#include "waits.h"

#include <sys/syscall.h>

/* Numbered here because older kernel headers lack them. */
enum { IO_URING_ENTER = 426, OPENAT2 = 437, EPOLL_PWAIT2 = 441, FUTEX_WAITV = 449 };

enum ynp_state wait_kind(long call, uint64_t first, uint64_t second, enum ynp_state before)
{
    switch (call) {
    case SYS_futex: case FUTEX_WAITV: case SYS_flock: case SYS_fcntl: case SYS_semop:
    case SYS_semtimedop:
        return YNP_LOCK;

    case SYS_nanosleep: case SYS_clock_nanosleep: case SYS_pause: case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return YNP_SLEEP;

    /* Before 3.11, time.sleep is a select on no descriptors. */
    case SYS_select: case SYS_pselect6:
        return (uint32_t)first ? YNP_IO : YNP_SLEEP;
    case SYS_poll: case SYS_ppoll:
        return (uint32_t)second ? YNP_IO : YNP_SLEEP;

    case SYS_read: case SYS_readv: case SYS_pread64: case SYS_preadv: case SYS_preadv2:
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_pwritev: case SYS_pwritev2:
    case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg: case SYS_sendto: case SYS_sendmsg:
    case SYS_sendmmsg: case SYS_sendfile: case SYS_splice: case SYS_copy_file_range:
    case SYS_accept: case SYS_accept4: case SYS_connect: case SYS_ioctl:
    case SYS_epoll_wait: case SYS_epoll_pwait: case EPOLL_PWAIT2:
    case SYS_io_getevents: case IO_URING_ENTER: case SYS_mq_timedsend: case SYS_mq_timedreceive:
    case SYS_open: case SYS_openat: case OPENAT2: case SYS_close: case SYS_getdents64:
    case SYS_stat: case SYS_lstat: case SYS_fstat: case SYS_newfstatat: case SYS_statx:
    case SYS_fsync: case SYS_fdatasync: case SYS_sync: case SYS_syncfs: case SYS_msync:
    case SYS_rename: case SYS_renameat: case SYS_renameat2: case SYS_unlink: case SYS_unlinkat:
    case SYS_mkdir: case SYS_mkdirat: case SYS_ftruncate: case SYS_fallocate:
        return YNP_IO;

    /* After a stop, a timed wait goes on under this number. */
    case SYS_restart_syscall:
        return before == YNP_LOCK || before == YNP_IO || before == YNP_SLEEP ? before : YNP_WAITING;

    default:
        return YNP_WAITING;
    }
}
