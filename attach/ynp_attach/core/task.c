/* What the kernel says about one thread, from its files in /proc. */
#include "task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "stat.h"
#include "waits.h"

static int open_file(int folder_fd, int tid, const char *name)
{
    char path[32];
    snprintf(path, sizeof path, "%d/%s", tid, name);
    return openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
}

/* Descriptors are given out lowest first, so this leaves half of them to the rest of the daemon. */
static bool may_keep(int fd)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd < limit.rlim_cur / 2;
}

static bool read_file(struct task *task, enum task_file file, char *text, size_t size)
{
    static const char *const names[] = {"schedstat", "syscall", "stat"};
    int fd = task->fds[file] >= 0 ? task->fds[file]
                                  : open_file(task->folder_fd, task->tid, names[file]);
    ssize_t got = fd >= 0 ? pread(fd, text, size - 1, 0) : -1;
    /* Some kernels lack the other two files. Every thread has this one. */
    if (got < 0 && (errno == ESRCH || (errno == ENOENT && file == FILE_STAT)))
        task->gone = true;
    if (fd == task->fds[file] || (task->keeps_files && may_keep(fd)))
        task->fds[file] = fd;
    else if (fd >= 0)
        close(fd);
    text[MAX(got, 0)] = 0;
    return got > 0;
}

bool task_read_stat(struct task *task, struct task_stat *stat)
{
    char text[STAT_TEXT_MAX];
    uint64_t fields[STAT_FIELDS];
    if (!read_file(task, FILE_STAT, text, sizeof text) || !stat_parse(text, fields))
        return false;
    *stat = (struct task_stat){.state = (char)fields[STAT_STATE],
                               .cpu_ns = fields[STAT_USER] + fields[STAT_SYSTEM],
                               .birth = fields[STAT_BIRTH],
                               .cpu = (int)fields[STAT_CPU],
                               .policy = (int)fields[STAT_POLICY]};
    if (stat->state == 'Z' || stat->state == 'X')
        task->gone = true;
    return true;
}

bool task_read_time(struct task *task)
{
    char text[80], *at = text;
    uint64_t cpu_ns = 0, slices = 0;
    if (read_file(task, FILE_SCHEDSTAT, text, sizeof text)) {
        cpu_ns = strtoull(at, &at, 10);
        strtoull(at, &at, 10);
        slices = strtoull(at, &at, 10);
    }
    /* Without scheduler statistics the file is absent or all zeros, and any thread may have run. */
    struct task_stat stat;
    task->lacks_schedstat = !slices;
    if (task->lacks_schedstat && task_read_stat(task, &stat))
        cpu_ns = stat.cpu_ns;
    bool moved = task->lacks_schedstat || cpu_ns != task->cpu_ns || slices != task->slices;
    task->cpu_ns = MAX(task->cpu_ns, cpu_ns);
    task->slices = MAX(task->slices, slices); /* a thread that has exited has no file to read */
    return moved;
}

void task_read_doing(struct task *task)
{
    char text[256], *at = text;
    struct task_stat stat;
    if (!read_file(task, FILE_SYSCALL, text, sizeof text)) {
        bool known = task_read_stat(task, &stat);
        task->doing = !known ? YNP_UNKNOWN : stat.state == 'R' ? YNP_RUNNING : YNP_WAITING;
    } else if (text[0] == 'r') {
        task->doing = YNP_RUNNING;
    } else {
        long call = strtol(at, &at, 10);
        uint64_t first = strtoull(at, &at, 16), second = strtoull(at, &at, 16);
        task->doing = wait_kind(call, first, second, task->doing);
        task->futex = first;
        /* Blocked outside any call: stopped, dead, or waiting for a page. */
        if (call < 0 && task_read_stat(task, &stat))
            task->doing = stat.state == 'R' ? YNP_RUNNING : stat.state == 'D' ? YNP_IO
                        : stat.state == 'S' ? YNP_WAITING : YNP_STOPPED;
    }
}

bool task_read_inner_tid(int folder_fd, int tid, int *inner_tid, bool *nested)
{
    int fd = open_file(folder_fd, tid, "status");
    FILE *status = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!status) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    char *line = NULL;
    size_t size = 0;
    *inner_tid = tid;
    *nested = false;
    while (getline(&line, &size, status) > 0) {
        if (!strncmp(line, "NSpid:\t", 7)) {
            *inner_tid = atoi(strrchr(line, '\t'));
            *nested = strrchr(line, '\t') != line + 6;
        }
    }
    free(line);
    fclose(status);
    return true;
}

struct task *task_open(int folder_fd, int tid, bool keep_files, bool nested_namespace)
{
    struct task *task = malloc(sizeof *task);
    if (!task)
        return NULL;
    *task = (struct task){.tid = tid, .inner_tid = tid, .folder_fd = folder_fd, .fds = {-1, -1, -1}};
    struct task_stat stat;
    if (!task_read_stat(task, &stat) || task->gone ||
        (nested_namespace &&
         !task_read_inner_tid(folder_fd, tid, &task->inner_tid, &nested_namespace))) {
        free(task);
        return NULL;
    }
    task->keeps_files = keep_files;
    task->failure = YNP_FAILED_BROKEN;
    task->record = (struct ynp_thread){.tid = tid, .birth = stat.birth};
    return task;
}

void task_free(struct task *task)
{
    for (size_t i = 0; i < TASK_FILES; i++)
        if (task->fds[i] >= 0)
            close(task->fds[i]);
    free(task);
}
