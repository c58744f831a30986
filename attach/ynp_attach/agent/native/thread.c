#include "thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "thread_name.h"

__thread struct thread *own_thread;
__thread bool on_agent_thread;
static __thread bool ended;
static pthread_key_t ending;
static struct shared {
    struct tree *tree;
    uint32_t generation;
} shared[YNP_KINDS];

static void release(struct thread *thread, enum ynp_kind kind)
{
    if (thread->trees[kind])
        tree_release(thread->trees[kind]);
    thread->trees[kind] = NULL;
}

static void on_thread_end(void *record)
{
    struct thread *thread = record;
    ended = true, own_thread = NULL;
    lock();
    if (thread->generation == agent->generation) {
        for (enum ynp_kind kind = 0; kind < YNP_KINDS; kind++)
            release(thread, kind);
        *(thread->previous ? &thread->previous->next : &agent->threads) = thread->next;
        if (thread->next)
            thread->next->previous = thread->previous;
    }
    unlock();
    free(thread);
}

bool threads_prepare(void) { return !pthread_key_create(&ending, on_thread_end); }

struct thread *thread_enrol(void)
{
    if (ended || !LOAD(agent->generation))
        return NULL;
    int before = errno;
    struct thread *thread = own_thread ?: malloc(sizeof *thread);
    if (thread && !own_thread && pthread_setspecific(ending, thread)) {
        free(thread);
        thread = NULL;
    }
    errno = before;
    if (!thread)
        return NULL;
    memset(thread, 0, offsetof(struct thread, stack));
    thread->tid = own_tid(), thread->inside = on_agent_thread;
    own_thread = thread;
    lock();
    bool connected = agent->generation;
    thread->generation = connected ? agent->generation : UINT32_MAX;
    if (connected) {
        if ((thread->next = agent->threads))
            thread->next->previous = thread;
        agent->threads = thread;
    }
    unlock();
    if (connected && !on_agent_thread)
        thread_name_tell(thread);
    return connected ? thread : NULL;
}

static struct tree *shared_tree(enum ynp_kind kind)
{
    if (!shared[kind].tree || shared[kind].generation != agent->generation)
        shared[kind] = (struct shared){tree_new(kind, 0, 0), agent->generation};
    if (shared[kind].tree)
        shared[kind].tree->holds++;
    return shared[kind].tree;
}

struct tree *thread_tree(struct thread *thread, enum ynp_kind kind)
{
    if (!agent->on[kind] || thread->generation != agent->generation)
        return NULL;
    if (!thread->trees[kind])
        thread->trees[kind] =
            trees_crowded() ? shared_tree(kind) : tree_new(kind, thread->tid, pthread_self());
    return thread->trees[kind];
}

void threads_release(enum ynp_kind kind)
{
    for (struct thread *thread = agent->threads; thread; thread = thread->next)
        release(thread, kind);
    if (shared[kind].tree && shared[kind].generation == agent->generation)
        tree_release(shared[kind].tree);
    shared[kind].tree = NULL;
}
