/* Keeps the list of the target's kernel threads, and polls only those that may have run. */
#include "tasks.h"

#include "folder.h"
#include "thread.h"

#define LATELY SECOND
#define TASKS_WITH_OPEN_FILES 1024

static uint64_t unexplained_ns(const struct tasks *tasks)
{
    uint64_t known_ns = tasks->departed_ns;
    FOR_TASKS(task, tasks)
        known_ns += task->cpu_ns;
    return tasks->clock_ns > known_ns ? tasks->clock_ns - known_ns : 0;
}

void tasks_start(struct tasks *tasks)
{
    int inner_pid;
    task_read_inner_tid(tasks->folder_fd, tasks->pid, &inner_pid, &tasks->nested_namespace);
    tasks->stop_unknown = true;
    tasks->has_clock = !clock_getcpuclockid(tasks->pid, &tasks->clock);
    int64_t cpu_ns = tasks->has_clock ? clock_ns(tasks->clock) : -1;
    tasks->clock_ns = (uint64_t)MAX(cpu_ns, 0);
    tasks_list(tasks);
    tasks->departed_ns = unexplained_ns(tasks);
}

/* The position of the first thread whose id is at least `tid`. */
static size_t position(const struct tasks *tasks, int tid)
{
    size_t low = 0, high = COUNT(struct task *, tasks->all);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ITEMS(struct task *, tasks->all)[middle]->tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void note(void *context, int tid)
{
    struct tasks *tasks = context;
    size_t at = position(tasks, tid), count = COUNT(struct task *, tasks->all);
    struct task *task = at < count ? ITEMS(struct task *, tasks->all)[at] : NULL;
    if (task && task->tid == tid && !task->gone) {
        task->listed = true;
        return;
    }
    tasks->too_many |= count >= TASKS_MAX;
    if (tasks->too_many ||
        !(task = task_open(tasks->folder_fd, tid, count < TASKS_WITH_OPEN_FILES,
                           tasks->nested_namespace)))
        return;
    if (!buffer_grow(&tasks->all, sizeof task)) {
        task_free(task);
        return;
    }
    struct task **all = ITEMS(struct task *, tasks->all);
    memmove(all + at + 1, all + at, (count - at) * sizeof task);
    all[at] = task;
    task_read_time(task);
    task_read_doing(task);
    /* A thread born while we sample brings all its CPU time along. */
    task->booked_cpu_ns = tasks->listed_before ? 0 : task->cpu_ns;
    task->listed = task->stack_stale = task->may_have_held_gil = tasks->changed = true;
    task->record.number = tasks->numbered++;
    outbox_send(tasks->outbox, &tasks->outbox->filling.threads, &task->record, sizeof task->record);
}

void tasks_list(struct tasks *tasks)
{
    FOR_TASKS(task, tasks)
        task->listed = false;
    folder_numbers(tasks->folder_fd, note, tasks);
    /* A listing can skip a thread when another exits, so absence only prompts a look. */
    struct task_stat stat;
    FOR_TASKS(task, tasks)
        if (!task->listed)
            task_read_stat(task, &stat);
    tasks->listed_before = true;
}

/* The thread whose state tells of a job stop: the main one, or another once that has exited. */
static struct task *witness(const struct tasks *tasks)
{
    size_t count = COUNT(struct task *, tasks->all);
    return count ? ITEMS(struct task *, tasks->all)[position(tasks, tasks->pid) % count] : NULL;
}

static void poll_one(struct tasks *tasks, struct task *task, bool clock_moved, int64_t now)
{
    task->polled = true;
    bool was_running = task->doing == YNP_RUNNING;
    /* The slice count shows that a blocked thread has run. A running one's counters lag. */
    bool moved = (clock_moved || !was_running) && task_read_time(task);
    if (!moved && !was_running && task->doing != YNP_UNKNOWN)
        return;
    task->ran_at = now;
    task->stack_stale = true;
    task_read_doing(task);
    if (was_running && task->doing != YNP_RUNNING)
        task_read_time(task);
    if (task == witness(tasks))
        tasks->stop_unknown = true;
}

/* A job stop leaves each thread in the call that it was in. Only its state tells. */
static void check_stop(struct tasks *tasks)
{
    struct task_stat stat;
    struct task *task = witness(tasks);
    if (!tasks->stop_unknown || !task)
        return;
    tasks->stopped = task->doing != YNP_RUNNING && task_read_stat(task, &stat) && stat.state == 'T';
    tasks->stop_unknown = task->gone;
}

void tasks_poll(struct tasks *tasks, bool everyone, int64_t now)
{
    int64_t cpu_ns = tasks->has_clock ? clock_ns(tasks->clock) : -1;
    bool has_clock = cpu_ns >= 0, clock_moved = !has_clock || (uint64_t)cpu_ns != tasks->clock_ns;
    if (has_clock)
        tasks->clock_ns = (uint64_t)cpu_ns;

    FOR_TASKS(task, tasks) {
        task->polled = false;
        if (everyone || task->may_have_held_gil || task->doing == YNP_RUNNING ||
            task->lacks_schedstat || now - task->ran_at < LATELY)
            poll_one(tasks, task, clock_moved, now);
    }
    if (!has_clock || unexplained_ns(tasks)) {
        FOR_TASKS(task, tasks)
            if (!task->polled)
                poll_one(tasks, task, true, now);
    }
    if (!has_clock || unexplained_ns(tasks)) {
        tasks_list(tasks);
        uint64_t unseen_ns = unexplained_ns(tasks);
        tasks->departed_ns += unseen_ns;
        tasks->unseen_ns += unseen_ns;
    }
    check_stop(tasks);
    FOR_TASKS(task, tasks)
        tasks->changed |= task->gone;
}

struct task *tasks_find(const struct tasks *tasks, uint64_t inner_tid)
{
    FOR_TASKS(task, tasks)
        if ((uint64_t)task->inner_tid == inner_tid && !task->gone)
            return task;
    return NULL;
}

void tasks_reap(struct tasks *tasks)
{
    size_t kept = 0;
    FOR_TASKS(task, tasks) {
        if (task->gone) {
            tasks->departed_ns += task->cpu_ns;
            tasks->departed_slices += task->slices;
            task_free(task);
        } else {
            ITEMS(struct task *, tasks->all)[kept++] = task;
        }
    }
    tasks->all.size = kept * sizeof(struct task *);
}

void tasks_free(struct tasks *tasks)
{
    FOR_TASKS(task, tasks)
        task_free(task);
    free(tasks->all.data);
}
