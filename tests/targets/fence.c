/* An allocator for Python that ends every block at a page that is not mapped.
 *
 * Not mapped, because /proc/PID/mem reads through PROT_NONE. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096
#define START ((uintptr_t)1 << 44) /* far from where Linux maps anything */
#define DOMAINS 3

/* PyMemAllocatorEx, which is the same in every version. */
struct allocator {
    void *context;
    void *(*malloc)(void *, size_t);
    void *(*calloc)(void *, size_t, size_t);
    void *(*realloc)(void *, void *, size_t);
    void (*free)(void *, void *);
};

void PyMem_GetAllocator(int domain, struct allocator *);
void PyMem_SetAllocator(int domain, struct allocator *);

static _Atomic uintptr_t next = START;

int is_fenced(void *block)
{
    return (uintptr_t)block >= START && (uintptr_t)block < next;
}

/* The word before a block has its size. */
static void *fenced_malloc(void *inner, size_t size)
{
    size = size ? (size + 7) / 8 * 8 : 8;
    size_t mapped = (size + 8 + PAGE - 1) / PAGE * PAGE;
    char *start = (char *)__atomic_fetch_add(&next, mapped + PAGE, __ATOMIC_SEQ_CST);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (mmap(start, mapped, PROT_READ | PROT_WRITE, flags, -1, 0) != start)
        abort();
    size_t *block = (size_t *)(start + mapped - size);
    block[-1] = size;
    return block;
}

static void *fenced_calloc(void *inner, size_t count, size_t size)
{
    return fenced_malloc(inner, count * size);
}

static void *fenced_realloc(void *context, void *block, size_t size)
{
    struct allocator *inner = context;
    if (block && !is_fenced(block))
        return inner->realloc(inner->context, block, size);
    size_t held = block ? ((size_t *)block)[-1] : 0;
    void *moved = fenced_malloc(inner, size);
    return held ? memcpy(moved, block, held < size ? held : size) : moved;
}

static void fenced_free(void *context, void *block)
{
    struct allocator *inner = context;
    if (!is_fenced(block))
        inner->free(inner->context, block);
}

void install(void)
{
    static struct allocator inner[DOMAINS];
    for (int domain = 0; domain < DOMAINS; domain++) {
        PyMem_GetAllocator(domain, &inner[domain]);
        struct allocator fenced = {&inner[domain], fenced_malloc, fenced_calloc, fenced_realloc,
                                   fenced_free};
        PyMem_SetAllocator(domain, &fenced);
    }
}
