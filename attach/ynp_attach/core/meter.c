/* Takes readings of the whole process: CPU, memory, files, I/O, collections and GIL use. */
#include "meter.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector.h"
#include "folder.h"
#include "stat.h"
#include "thread.h"

#define UNKNOWN (-1)
#define VALUES (sizeof(struct ynp_reading) / sizeof(int64_t))
#define FIRST_INCREASE (offsetof(struct ynp_reading, cpu_ns) / sizeof(int64_t))

static bool read_text(int fd, char *text, size_t size)
{
    ssize_t got = pread(fd, text, size - 1, 0);
    text[MAX(got, 0)] = 0;
    return got > 0;
}

static void count_one(void *count, int number)
{
    (void)number;
    ++*(int64_t *)count;
}

/* From Linux 6.2 the folder's size is the count. */
static int64_t count_files(int folder_fd)
{
    struct stat folder;
    if (fstat(folder_fd, &folder))
        return UNKNOWN;
    int64_t count = folder.st_size;
    if (!count)
        folder_numbers(folder_fd, count_one, &count);
    return count;
}

static void read_io(int fd, struct ynp_reading *totals)
{
    char text[512];
    if (read_text(fd, text, sizeof text))
        sscanf(text, "rchar: %ld wchar: %ld syscr: %*d syscw: %*d read_bytes: %ld write_bytes: %ld",
               &totals->read_bytes, &totals->write_bytes, &totals->disk_read_bytes,
               &totals->disk_write_bytes);
}

/* Each time that a thread gets a CPU is one switch. Threads that we never saw are missing. */
static int64_t count_switches(const struct tasks *tasks)
{
    uint64_t slices = tasks->departed_slices;
    FOR_TASKS(task, tasks)
        slices += task->slices;
    return slices ? (int64_t)slices : UNKNOWN;
}

static bool read_totals(struct meter *meter, struct ynp_reading *totals)
{
    const struct tasks *tasks = meter->runtime->tasks;
    char text[STAT_TEXT_MAX];
    uint64_t stat[STAT_FIELDS];
    memset(totals, UNKNOWN, sizeof *totals);
    if (!read_text(meter->stat_fd, text, sizeof text) || !stat_parse(text, stat))
        return false;
    /* Once the main thread has exited, the process's files show no memory or descriptors. */
    if (stat[STAT_RSS]) {
        totals->rss_bytes = (int64_t)stat[STAT_RSS] * sysconf(_SC_PAGESIZE);
        totals->open_files = count_files(meter->files_fd);
    }
    totals->threads = (int64_t)stat[STAT_THREADS];
    totals->user_ns = (int64_t)stat[STAT_USER];
    totals->system_ns = (int64_t)stat[STAT_SYSTEM];
    totals->cpu_ns = tasks->has_clock ? clock_ns(tasks->clock) : totals->user_ns + totals->system_ns;
    totals->minor_faults = (int64_t)stat[STAT_MINOR_FAULTS];
    totals->major_faults = (int64_t)stat[STAT_MAJOR_FAULTS];
    totals->context_switches = count_switches(tasks);
    read_io(meter->io_fd, totals);
    if (!collector_count(meter->runtime, totals->collections))
        memset(totals->collections, UNKNOWN, sizeof totals->collections);
    totals->ticked_ns = meter->ticked_ns;
    const struct ynp_buffer *interpreters = &meter->runtime->interpreters;
    if (interpreters->size && ITEMS(struct interpreter, *interpreters)->gil.enabled) {
        totals->gil_held_ns = meter->gil_held_ns;
        totals->gil_wait_ns = meter->gil_wait_ns;
    }
    return true;
}

void meter_start(struct meter *meter, const struct runtime *runtime, int64_t now)
{
    int tasks_fd = runtime->tasks->folder_fd;
    *meter = (struct meter){
        .runtime = runtime,
        .stat_fd = openat(tasks_fd, "../stat", O_RDONLY | O_CLOEXEC),
        .io_fd = openat(tasks_fd, "../io", O_RDONLY | O_CLOEXEC),
        .files_fd = openat(tasks_fd, "../fd", O_RDONLY | O_CLOEXEC),
        .read_at = now,
    };
    read_totals(meter, &meter->totals);
}

void meter_tick(struct meter *meter, int64_t weight_ns)
{
    bool held = false;
    FOR_TASKS(task, meter->runtime->tasks) {
        held |= task->sample.holds_gil;
        meter->gil_wait_ns += task->sample.state == YNP_GIL_WAIT ? weight_ns : 0;
    }
    meter->gil_held_ns += held ? weight_ns : 0;
    meter->ticked_ns += weight_ns;
}

bool meter_read(struct meter *meter, int64_t now, struct ynp_reading *reading)
{
    int64_t before[VALUES], values[VALUES];
    memcpy(before, &meter->totals, sizeof before);
    if (!read_totals(meter, &meter->totals))
        return false;
    memcpy(values, &meter->totals, sizeof values);
    for (size_t i = FIRST_INCREASE; i < VALUES; i++)
        values[i] = before[i] == UNKNOWN || values[i] < before[i] ? UNKNOWN : values[i] - before[i];
    memcpy(reading, values, sizeof values);
    reading->span_ns = now - meter->read_at;
    meter->read_at = now;
    return true;
}

void meter_free(struct meter *meter)
{
    int fds[] = {meter->stat_fd, meter->io_fd, meter->files_fd};
    for (size_t i = 0; meter->runtime && i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}
