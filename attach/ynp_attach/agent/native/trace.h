/* What the parts of tracing share. */
#pragma once
#include "names.h"
#include "trace_python.h"
#include "tree.h"

extern struct trace_plan {
    bool full, cpu_time, adaptive, concrete_classes;
    bool awaiting_main;
    int star_call; /* the opcode of f(*arguments) */
    int64_t min_calls, max_average_ns;
} trace_plan;

static inline bool profile_hook_needed(void) { return !PyUnstable_InterpreterFrame_GetLasti; }

enum verdict { UNJUDGED, TRACED, FILTERED, DROPPED };

/* By name number. Without a GIL the two sums can miss a call, and only steer dropping. */
extern struct traced_function {
    int64_t calls, total_ns;
    enum verdict verdict;
} *trace_functions;

/* A call under way. A C function has the frame of its caller, and its PyMethodDef as `callee`. */
struct call {
    void *frame;
    const void *callee;
    struct ynp_tree_node *charged; /* its node or, where there was no room, its caller's; or NULL */
    int64_t began;                 /* 0 if we did not see that */
    int32_t node;
    uint32_t name;
};

/* A call that has been made from a node before, so that its name and node need no looking up. */
#define SHORTCUTS 128
struct shortcut {
    const void *callee;
    const char *c_name; /* a PyMethodDef that was made at run time can be freed and reused */
    struct ynp_tree_node *charged;
    int32_t parent, node;
    uint32_t name;
};

/* One thread's calls. Whoever reads or changes them holds `busy`. */
struct tracer {
    struct tracer *next;
    bool busy;
    int32_t tid;
    int clock;
    int64_t charged_until;
    struct tree *tree;
    uint32_t depth, room;
    struct call *calls;
    struct shortcut shortcuts[SHORTCUTS]; /* only with `full` */
};

/* trace_calls.c. The first two return false if this code needs no more events. */
bool trace_enter(void);
bool trace_leave(void);
void trace_enter_builtin(object *callable, object *first_argument);
void trace_leave_builtin(object *callable);
void trace_forget_main(void);
/* These need `busy`. A seeded stack has time from now on, and no counts. */
void trace_charge(struct tracer *);
void trace_seed(struct tracer *, void *frame);
void trace_interrupt(struct tracer *);

/* trace_threads.c. A tracer is returned busy, or NULL. */
extern uint32_t trace_epoch; /* differs for each start */
void tracers_open(void);
void tracers_close(void);
struct tracer *tracer_of_this_thread(void);
struct tracer *tracer_of_tstate(void *tstate, bool create);
/* With the profile hook every user holds the GIL, and that is enough. */
static inline bool tracer_try(struct tracer *tracer)
{
    return profile_hook_needed() || !__atomic_exchange_n(&tracer->busy, true, __ATOMIC_ACQUIRE);
}
static inline void tracer_put(struct tracer *tracer) { STORE(tracer->busy, false); }
void tracers_settle(void);
/* While the list of thread states is locked, none is freed. No Python code may run then. */
bool tstates_lock(bool wait);
void tstates_unlock(void);
void tstate_seed(void *tstate);
#define EACH_TSTATE(each)                                                                          \
    for (void *each = PyInterpreterState_ThreadHead(PyInterpreterState_Main()); each;              \
         each = PyThreadState_Next(each))

/* tracing.c. The agent's thread charges the time of calls under way, so that a drain sees it. */
#define TRACE_TICK_NS 100000000
void trace_tick(void);

/* trace_filters.c */
bool filters_set(const char *rules, size_t size);
bool filters_hide(object *code, object *globals);

/* trace_names.c */
bool is_new(const struct method *);
uint32_t name_of_builtin(object *callable);
uint32_t name_by_class(void *frame, uint32_t plain_name);

/* trace_profile.c, for 3.8 to 3.11. These need the GIL. */
enum tstate_hook { PROFILE_HOOK, TRACE_HOOK };
void *tstate_hook(void *tstate, enum tstate_hook);
void tstate_set_hook(void *tstate, enum tstate_hook, void *function);
bool profile_hook_taken(void);
void profile_hook_spread(bool wait);
void profile_hook_remove(void);
