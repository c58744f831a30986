/* Watches functions and methods written in C, by changing the pointer in their PyMethodDef.
 *
 * No object, type or dictionary changes, so nothing that the interpreter has cached goes stale, and
 * names bound earlier are watched too. A thread sees the old pointer or the new one, and both stay
 * right for ever: a detour belongs to one definition for the life of the process. */
#include <string.h>

#include "frames.h"
#include "probe.h"

enum { VARARGS = 1, KEYWORDS = 2, ONE_ARGUMENT = 8, FASTCALL = 0x80, WITH_CLASS = 0x200 };

#define DETOURS 80
#define HASH_AFTER_NAME (12 * sizeof(void *)) /* from tp_name to tp_hash */

/* Every convention passes at most five words, in registers. */
typedef object *function(object *, void *, void *, void *, void *);
typedef ssize_t hasher(object *);

static struct detour {
    struct method *definition;
    function *original;
    object *rule; /* guarded by the lock */
} detours[DETOURS];
static size_t detour_count;
static hasher *original_hash;

struct words {
    function *original;
    object *self;
    void *rest[4];
};

static object *proceed(void *context)
{
    struct words *words = context;
    return words->original(words->self, words->rest[0], words->rest[1], words->rest[2],
                           words->rest[3]);
}

static struct call call_of(struct words *words, int flags)
{
    void **rest = words->rest + !!(flags & WITH_CLASS);
    bool is_method = words->self && !is_a(words->self, PyModule_Type);
    struct call call = {.self = is_method ? words->self : NULL};
    if (flags & FASTCALL)
        call.vector = rest[0], call.count = (ssize_t)rest[1],
        call.names = flags & KEYWORDS ? rest[2] : NULL;
    else if (flags & VARARGS)
        call.tuple = rest[0], call.keywords = flags & KEYWORDS ? rest[1] : NULL;
    else if (flags & ONE_ARGUMENT)
        call.vector = (object **)rest, call.count = 1;
    return call;
}

static __attribute__((noinline)) object *pass(object *self, void *a, void *b, void *c, void *d,
                                              struct detour *detour)
{
    struct words words = {LOAD(detour->original), self, {a, b, c, d}};
    if (!recording(YNP_PROBES) || !own_tstate())
        return proceed(&words);
    lock();
    object *rule = held(detour->rule);
    unlock();
    if (!rule)
        return proceed(&words);
    struct call call = call_of(&words, detour->definition->flags);
    object *result = probe_call(rule, &call, proceed, &words);
    Py_DecRef(rule);
    return result;
}

#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define EACH(X) TEN(X, ) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7)
#define DEFINE(n)                                                              \
    static object *entry_##n(object *self, void *a, void *b, void *c, void *d) \
    {                                                                          \
        return pass(self, a, b, c, d, &detours[n]);                            \
    }
#define LIST(n) entry_##n,
EACH(DEFINE)
static function *const entries[DETOURS] = {EACH(LIST)};

static function **pointer_of(struct method *definition)
{
    return (function **)&definition->function;
}

static bool exchange(void *place, void *from, void *to)
{
    return __atomic_compare_exchange_n((void **)place, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

/* A built-in's hash is made of its `self` and that pointer. It must not move, or `os.open` would
 * drop out of `os.supports_dir_fd`. So CPython is shown a copy with the original pointer. */
static ssize_t steady_hash(object *builtin)
{
    struct method *definition = *(struct method **)body_of(builtin);
    struct method shown = {.function = LOAD(definition->function)};
    for (size_t i = 0, count = LOAD(detour_count); i < count; i++)
        if (*pointer_of(&shown) == entries[i])
            *pointer_of(&shown) = detours[i].original;
    void *copy[8];
    memcpy(copy, builtin, (size_t)layout.object_type + 3 * sizeof(void *)); /* to m_self */
    *(struct method **)body_of((object *)copy) = &shown;
    return original_hash((object *)copy);
}

static hasher **hash_of(char *type)
{
    return &AT(hasher *, type + HASH_AFTER_NAME, layout.type_name);
}

static void exchange_hashes(hasher *from, hasher *to)
{
    exchange(hash_of(PyCFunction_Type), from, to);
    if (PyCMethod_Type)
        exchange(hash_of(PyCMethod_Type), from, to);
}

static struct method *definition_of(object *callable)
{
    struct method **body = body_of(callable);
    if (type_of(callable) == PyMethodDescr_Type)
        return body[DESCRIPTOR_DEFINITION];
    return is_a(callable, PyCFunction_Type) ? body[FUNCTION_DEFINITION] : NULL;
}

/* probe_detour(callable, rule): 1 if it is now watched, and 0 if it is not written in C. */
NATIVE(probe_detour)
{
    struct method *definition = definition_of(arguments[0]);
    if (!definition)
        return PyLong_FromLongLong(0);
    object *unwanted = NULL;
    size_t at = 0;
    lock();
    while (at < detour_count && detours[at].definition != definition)
        at++;
    if (at == detour_count && at < DETOURS) {
        detours[at] = (struct detour){definition, *pointer_of(definition), NULL};
        STORE(detour_count, at + 1);
    }
    if (at < DETOURS && recording(YNP_PROBES)) {
        original_hash = original_hash ?: *hash_of(PyCFunction_Type);
        exchange_hashes(original_hash, steady_hash);
        unwanted = detours[at].rule, detours[at].rule = held(arguments[1]);
        exchange(pointer_of(definition), detours[at].original, entries[at]);
    }
    unlock();
    Py_DecRef(unwanted);
    return PyLong_FromLongLong(1);
}

/* A pointer that someone else has changed since is left to them. */
NATIVE(probe_end_detours)
{
    for (size_t at = 0; at < LOAD(detour_count); at++) {
        lock();
        object *rule = detours[at].rule;
        detours[at].rule = NULL;
        exchange(pointer_of(detours[at].definition), entries[at], detours[at].original);
        unlock();
        Py_DecRef(rule);
    }
    exchange_hashes(steady_hash, original_hash);
    return new_none();
}
