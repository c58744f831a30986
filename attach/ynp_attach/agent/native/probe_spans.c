/* Times what a rule watches: one call, or several that share a key. */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "frames.h"
#include "names.h"
#include "probe.h"

API int PyDict_SetItem(object *dict, object *key, object *value);
API ssize_t PyDict_Size(object *);
API void PyDict_Clear(object *);
API object *PyObject_GetItem(object *, object *key);
API int PyObject_DelItem(object *, object *key);

#define OPEN_MAX 8192
#define PROBES_MAX 32
#define TOPICS 64

static uint32_t epoch; /* changes at each start and stop, which makes older rules inert */
/* Spans by the address of their key, which they must not keep alive: those of calls that are under
 * way, and those that one call has begun for another to end. */
static object *running, *begun;
static __thread uint32_t events_of_thread[PROBES_MAX];

/* The application's error and errno are set aside while we work, and our other hooks rest. */
struct aside {
    struct thread *thread;
    object *type, *value, *traceback;
    int number;
};

static bool enter(struct aside *aside, uint32_t wanted)
{
    if (!recording(YNP_PROBES) || wanted != LOAD(epoch) || !own_tstate())
        return false;
    aside->number = errno;
    if (!(aside->thread = this_thread()) || aside->thread->inside)
        return false;
    aside->thread->inside = true;
    PyErr_Fetch(&aside->type, &aside->value, &aside->traceback);
    return true;
}

static void leave(struct aside *aside)
{
    PyErr_Restore(aside->type, aside->value, aside->traceback);
    aside->thread->inside = false;
    errno = aside->number;
}

static object *item(object *rule, ssize_t index) { return PyTuple_GetItem(rule, index); }
static uint32_t epoch_of(object *rule)
{
    return (uint32_t)PyLong_AsLongLong(item(rule, RULE_EPOCH));
}
static struct span *span_in(object *bytes) { return (struct span *)PyBytes_AsString(bytes); }

bool rule_in_force(object *rule)
{
    return recording(YNP_PROBES) && own_tstate() && epoch_of(rule) == LOAD(epoch);
}

static object *table_of(object *rule)
{
    enum role role = role_of(rule);
    return role == ROLE_BEGIN || role == ROLE_STEP || role == ROLE_END ? begun : running;
}

static object *key_of(object *rule, const struct call *call)
{
    object *value = value_at(item(rule, RULE_KEY), call);
    object *key = value ? PyLong_FromLongLong((long long)(uintptr_t)value) : NULL;
    Py_DecRef(value);
    return key;
}

static void begin(struct span *span, object *rule, const struct call *call)
{
    struct event *event = &span->event;
    span->probe = (uint32_t)PyLong_AsLongLong(item(rule, RULE_NUMBER)) % PROBES_MAX;
    span->epoch = epoch_of(rule), span->events_before = events_of_thread[span->probe];
    value_text(event->probe, LABEL_MAX, item(rule, RULE_PROBE), call);
    value_text(event->operation, LABEL_MAX, item(rule, RULE_OPERATION), call);
    value_text(event->subject, SUBJECT_MAX, item(rule, RULE_SUBJECT), call);
    event->outcome[0] = 0, event->amount = -1;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    event->start_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    span->began_ns = monotonic_ns();
}

static void publish(struct span *span, struct thread *thread)
{
    events_of_thread[span->probe]++;
    lock();
    if (recording(YNP_PROBES) && span->epoch == epoch && thread->generation == agent->generation)
        event_write(thread, &span->event);
    unlock();
}

/* An event with no subject takes that of the last one with its topic, if that is still known. */
static void share_subject(struct span *span, object *rule, const struct call *call)
{
    static struct known {
        const object *topic; /* only compared */
        uint32_t epoch;
        char subject[SUBJECT_MAX];
    } known[TOPICS]; /* a ring */
    static uint32_t next;
    object *topic = value_at(item(rule, RULE_TOPIC), call);
    if (topic && topic != None) {
        char *subject = span->event.subject;
        lock();
        if (subject[0]) {
            struct known *slot = &known[next++ % TOPICS];
            slot->topic = topic, slot->epoch = span->epoch, strcpy(slot->subject, subject);
        }
        for (uint32_t age = 1; age <= TOPICS && !subject[0]; age++) {
            const struct known *slot = &known[(next - age) % TOPICS];
            if (slot->topic == topic && slot->epoch == span->epoch)
                strcpy(subject, slot->subject);
        }
        unlock();
    }
    Py_DecRef(topic);
}

static void finish(struct span *span, object *rule, struct call *call, const struct aside *aside)
{
    struct event *event = &span->event;
    event->duration_ns = monotonic_ns() - span->began_ns;
    call->error = aside->value;
    if (!event->subject[0])
        value_text(event->subject, SUBJECT_MAX, item(rule, RULE_LATE_SUBJECT), call);
    share_subject(span, rule, call);
    /* With StopIteration, gunicorn ends a connection whose request has had its answer. */
    if (aside->type && !(aside->type == PyExc_StopIteration && event->outcome[0])) {
        const char *name = AT(const char *, aside->type, layout.type_name),
                   *dot = strrchr(name, '.');
        event->outcome[text_write(event->outcome, LABEL_MAX - 1,
                                  (struct text){.utf8 = dot ? dot + 1 : name})] = 0;
    } else {
        if (!event->outcome[0])
            value_text(event->outcome, LABEL_MAX, item(rule, RULE_OUTCOME), call);
        object *amount = value_at(item(rule, RULE_AMOUNT), call);
        event->amount = amount && type_of(amount) == PyLong_Type ? PyLong_AsLongLong(amount) : -1;
        Py_DecRef(amount);
    }
    frames_capture(aside->thread);
    publish(span, aside->thread);
}

/* Only callers that never ask for their answer can fill the table. */
static void make_room(void)
{
    ssize_t count = PyDict_Size(begun);
    if (count < OPEN_MAX)
        return;
    PyDict_Clear(begun);
    lock();
    while (recording(YNP_PROBES) && count--)
        count_lost(YNP_PROBES, YNP_NO_ROOM);
    unlock();
}

object *span_open(object *rule, const struct call *call)
{
    struct aside aside;
    if (!enter(&aside, epoch_of(rule)))
        return NULL;
    object *span = PyBytes_FromStringAndSize(NULL, sizeof(struct span)),
           *key = span ? key_of(rule, call) : NULL;
    if (span)
        begin(span_in(span), rule, call);
    if (key) {
        make_room();
        PyDict_SetItem(table_of(rule), key, span);
    }
    Py_DecRef(key);
    leave(&aside);
    return span;
}

static object *span_under(object *rule, object *key)
{
    object *span = key ? PyObject_GetItem(table_of(rule), key) : NULL;
    PyErr_Clear();
    return span;
}

/* With no span, it is the one under the rule's key. */
void span_close(object *span, object *rule, struct call *call)
{
    struct aside aside;
    if (!enter(&aside, epoch_of(rule)))
        return;
    object *key = key_of(rule, call), *listed = span_under(rule, key);
    if (listed && (!span || span == listed))
        PyObject_DelItem(table_of(rule), key);
    PyErr_Clear();
    if (span ?: listed)
        finish(span_in(span ?: listed), rule, call, &aside);
    Py_DecRef(listed), Py_DecRef(key);
    leave(&aside);
}

void span_abandon(object *bytes)
{
    struct span *span = span_in(bytes);
    struct aside aside;
    if (!enter(&aside, span->epoch))
        return;
    span->event.duration_ns = monotonic_ns() - span->began_ns;
    strcpy(span->event.outcome, "abandoned");
    aside.thread->stack[0] = (struct captured){.name = YNP_NAME_NO_FRAME}, aside.thread->depth = 1;
    publish(span, aside.thread);
    leave(&aside);
}

static void note(object *rule, const struct call *call)
{
    struct aside aside;
    char outcome[LABEL_MAX];
    if (!enter(&aside, epoch_of(rule)))
        return;
    if (value_text(outcome, LABEL_MAX, item(rule, RULE_OUTCOME), call)) {
        object *key = key_of(rule, call), *span = span_under(rule, key);
        if (span)
            strcpy(span_in(span)->event.outcome, outcome);
        Py_DecRef(span), Py_DecRef(key);
    }
    leave(&aside);
}

/* The common case allocates nothing. */
static object *lone_call(object *rule, enum role role, struct call *call,
                         object *(*proceed)(void *), void *context)
{
    struct aside aside;
    struct span span;
    if (!enter(&aside, epoch_of(rule)))
        return proceed(context);
    begin(&span, rule, call);
    leave(&aside);
    if (role == ROLE_NAMED_CALL && !span.event.subject[0])
        return proceed(context);
    call->result = proceed(context);
    if ((role != ROLE_SHORTCUT || span.events_before == events_of_thread[span.probe]) &&
        enter(&aside, span.epoch)) {
        finish(&span, rule, call, &aside);
        leave(&aside);
    }
    return call->result;
}

object *probe_call(object *rule, struct call *call, object *(*proceed)(void *), void *context)
{
    enum role role = role_of(rule);
    if (item(rule, RULE_KEY) == None)
        return lone_call(rule, role, call, proceed, context);
    object *span = role == ROLE_CALL || role == ROLE_BEGIN ? span_open(rule, call) : NULL;
    if (role == ROLE_NOTE)
        note(rule, call);
    call->result = proceed(context);
    bool ends =
        role == ROLE_CALL ? span != NULL : role == ROLE_END || (role != ROLE_NOTE && !call->result);
    if (ends)
        span_close(span, rule, call);
    Py_DecRef(span);
    return call->result;
}

/* probe_epoch(): makes all rules inert, and returns the number for those to come. */
NATIVE(probe_epoch)
{
    uint32_t next = __atomic_add_fetch(&epoch, 1, __ATOMIC_ACQ_REL);
    if (!(running = running ?: PyDict_New()) || !(begun = begun ?: PyDict_New()))
        return NULL;
    PyDict_Clear(running), PyDict_Clear(begun);
    return PyLong_FromLongLong(next);
}

/* probe_begin(rule, arguments, keywords): a span, or None. */
NATIVE(probe_begin)
{
    return span_open(arguments[0], &(struct call){.tuple = arguments[1], .keywords = arguments[2]})
               ?: new_none();
}

/* probe_end(rule, arguments, keywords, span, result, error) */
NATIVE(probe_end)
{
    object *span = arguments[3], *error = arguments[5];
    struct call call = {.tuple = arguments[1], .keywords = arguments[2], .result = arguments[4]};
    struct aside aside;
    if (span == None)
        return new_none();
    if (error == None) {
        span_close(span, arguments[0], &call);
    } else if (enter(&aside, span_in(span)->epoch)) {
        object *key = key_of(arguments[0], &call);
        if (key)
            PyObject_DelItem(running, key);
        Py_DecRef(key);
        PyErr_Clear();
        finish(span_in(span), arguments[0], &call,
               &(struct aside){aside.thread, type_of(error), error, NULL, 0});
        leave(&aside);
    }
    return new_none();
}
