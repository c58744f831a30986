/* Puts hooks on Python's three allocators and on NumPy's, and takes them off where that is safe.
 *
 * Threads without our GIL allocate while CPython copies an allocator in, word by word. So ours has
 * the same context as the one beneath, which makes every mix of the two valid, and what is beneath
 * is always CPython's own and never forgotten. */
#include "alloc_record.h"

enum domain { RAW, MEMORY, OBJECTS, DOMAINS, ARRAYS = DOMAINS };

struct allocator {
    void *context;
    void *(*malloc)(void *, size_t);
    void *(*calloc)(void *, size_t, size_t);
    void *(*realloc)(void *, void *, size_t);
    void (*free)(void *, void *);
};

API void PyMem_GetAllocator(int domain, struct allocator *);
API void PyMem_SetAllocator(int domain, struct allocator *);
API const char *_PyMem_GetCurrentAllocatorName(void); /* NULL unless all three are CPython's */

API void *PyCapsule_GetPointer(object *capsule, const char *name);

/* Places in NumPy's table of functions, which never move. The handler came with NumPy 1.22. */
enum { NUMPY_API_VERSION = 211, NUMPY_DEFAULT_HANDLER = 306, NUMPY_1_22 = 15 };

struct numpy_handler {
    char name[127];
    uint8_t version;
    struct allocator allocator; /* but its `free` also takes the size */
};
typedef void sized_free(void *, void *, size_t);

#define SLOW __attribute__((noinline))

static struct allocator beneath[ARRAYS + 1];

static __thread struct calls {
    bool nested; /* pymalloc is passing on a block that one of our hooks will record */
    bool reached;
} calls;

bool alloc_under_way(void) { return calls.nested; }

static bool enter(void)
{
    bool outermost = !calls.nested;
    calls = (struct calls){.nested = true, .reached = true};
    return outermost;
}

static void *leave(bool outermost, void *block, size_t size)
{
    if (outermost && block)
        alloc_record(block, size);
    calls.nested = !outermost;
    return block;
}

SLOW static void *noted_malloc(void *context, size_t size, enum domain domain)
{
    bool outermost = enter();
    return leave(outermost, beneath[domain].malloc(context, size), size);
}

SLOW static void *noted_calloc(void *context, size_t count, size_t size, enum domain domain)
{
    bool outermost = enter();
    return leave(outermost, beneath[domain].calloc(context, count, size), count * size);
}

/* It counts as a free and a new block. One that fails leaves a block that we no longer follow. */
static void *noted_realloc(void *context, void *old, size_t size, enum domain domain)
{
    bool followed = live_maybe(old) && alloc_forget(old), outermost = enter();
    void *block = beneath[domain].realloc(context, old, size);
    if (followed && !block) {
        lock();
        if (recording(YNP_ALLOCATIONS))
            count_lost(YNP_ALLOCATIONS, YNP_NOT_FOLLOWED);
        unlock();
    }
    return leave(outermost, block, size);
}

SLOW static void noted_free(void *context, void *block, enum domain domain)
{
    alloc_forget(block);
    beneath[domain].free(context, block);
}

/* A raw block never passes, since it may be one that pymalloc is passing on. */
#define HOOKS(domain)                                                                              \
    static void *malloc_##domain(void *context, size_t size)                                       \
    {                                                                                              \
        return domain != RAW && alloc_passes(size) ? beneath[domain].malloc(context, size)         \
                                                   : noted_malloc(context, size, domain);          \
    }                                                                                              \
    static void *calloc_##domain(void *context, size_t count, size_t size)                         \
    {                                                                                              \
        return domain != RAW && alloc_passes(count * size)                                         \
                   ? beneath[domain].calloc(context, count, size)                                  \
                   : noted_calloc(context, count, size, domain);                                   \
    }                                                                                              \
    static void *realloc_##domain(void *context, void *old, size_t size)                           \
    {                                                                                              \
        return noted_realloc(context, old, size, domain);                                          \
    }                                                                                              \
    static void free_##domain(void *context, void *block)                                          \
    {                                                                                              \
        if (__builtin_expect(live_maybe(block), 0))                                                \
            noted_free(context, block, domain);                                                    \
        else                                                                                       \
            beneath[domain].free(context, block);                                                  \
    }
HOOKS(RAW)
HOOKS(MEMORY)
HOOKS(OBJECTS)

static const struct allocator hooks[DOMAINS] = {
    {NULL, malloc_RAW, calloc_RAW, realloc_RAW, free_RAW},
    {NULL, malloc_MEMORY, calloc_MEMORY, realloc_MEMORY, free_MEMORY},
    {NULL, malloc_OBJECTS, calloc_OBJECTS, realloc_OBJECTS, free_OBJECTS},
};

static void *malloc_array(void *context, size_t size)
{
    return noted_malloc(context, size, ARRAYS);
}

static void *calloc_array(void *context, size_t count, size_t size)
{
    return noted_calloc(context, count, size, ARRAYS);
}

static void *realloc_array(void *context, void *old, size_t size)
{
    return noted_realloc(context, old, size, ARRAYS);
}

static void free_array(void *context, void *block, size_t size)
{
    if (live_maybe(block))
        alloc_forget(block);
    ((sized_free *)(void *)beneath[ARRAYS].free)(context, block, size);
}

static struct allocator *hooked_arrays;

/* alloc_hook_numpy(_ARRAY_API). A NumPy that has no handler that we know stays unseen. */
NATIVE(alloc_hook_numpy)
{
    void **api = hooked_arrays ? NULL : PyCapsule_GetPointer(arguments[0], NULL);
    struct numpy_handler *handler = NULL;
    if (api && ((unsigned (*)(void))api[NUMPY_API_VERSION])() >= NUMPY_1_22)
        handler = PyCapsule_GetPointer(*(object **)api[NUMPY_DEFAULT_HANDLER], "mem_handler");
    PyErr_Clear();
    if (handler && handler->version == 1) {
        hooked_arrays = &handler->allocator;
        beneath[ARRAYS] = *hooked_arrays;
        STORE(hooked_arrays->free, (void *)free_array);
        STORE(hooked_arrays->realloc, realloc_array);
        STORE(hooked_arrays->calloc, calloc_array);
        STORE(hooked_arrays->malloc, malloc_array);
    }
    return new_none();
}

static struct allocator on_top(enum domain domain)
{
    struct allocator top;
    PyMem_GetAllocator((int)domain, &top);
    return top;
}

/* Whether calls come to our hook, be it through another tool's. */
static bool in_chain(enum domain domain)
{
    struct allocator top = on_top(domain);
    calls.reached = false;
    void *block = top.realloc(top.context, NULL, 1);
    bool reached = LOAD(calls.reached);
    top.free(top.context, block);
    return reached;
}

/* Returns false if another tool's hook is there. When it left, it would take ours with it. */
NATIVE(alloc_hook)
{
    if (!_PyMem_GetCurrentAllocatorName())
        return PyBool_FromLong(in_chain(RAW) && in_chain(MEMORY) && in_chain(OBJECTS));
    for (enum domain domain = 0; domain < DOMAINS; domain++) {
        struct allocator ours = hooks[domain];
        beneath[domain] = on_top(domain);
        ours.context = beneath[domain].context;
        PyMem_SetAllocator((int)domain, &ours);
    }
    return PyBool_FromLong(true);
}

/* Hooks beneath another tool's stay, since it will put them back. The next start uses them. */
NATIVE(alloc_unhook)
{
    if (hooked_arrays && hooked_arrays->malloc == malloc_array)
        *hooked_arrays = beneath[ARRAYS], hooked_arrays = NULL;
    for (enum domain domain = 0; domain < DOMAINS; domain++)
        if (on_top(domain).malloc != hooks[domain].malloc)
            return new_none();
    for (enum domain domain = 0; domain < DOMAINS; domain++)
        PyMem_SetAllocator((int)domain, &beneath[domain]);
    return new_none();
}
