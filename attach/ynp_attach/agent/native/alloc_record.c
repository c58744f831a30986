#include "alloc_record.h"

#include "alloc_tally.h"
#include "frames.h"

/* pymalloc passes larger blocks on to the raw allocator. Debug hooks add 32 bytes at most. */
#define PYMALLOC_BELOW (512 - 32)
#define NO_POINT (1024 * UNIT) /* finite, as a racing thread may carry it into the next plan */
#define EACH_MAX (INT64_C(1) << 32)

struct lane lanes[LANES];
size_t alloc_quick_below;

static int64_t stretch; /* 0 if only the size rule holds */
static size_t exact_from;
static bool count_only;

static int64_t random_below(struct lane *lane, int64_t limit)
{
    uint64_t word = lane->random += UINT64_C(0x9E3779B97F4A7C15); /* SplitMix64 */
    word = (word ^ word >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    word = (word ^ word >> 27) * UINT64_C(0x94D049BB133111EB);
    return (int64_t)((unsigned __int128)(word ^ word >> 31) * (uint64_t)limit >> 64);
}

/* Returns how many points the block lies under: 2 at most, as it is shorter than a stretch. */
static int64_t advance(struct lane *lane, int64_t length, int64_t span)
{
    int64_t ahead = lane->ahead - length, points = 0;
    for (; ahead < 0 && points < 2; points++) {
        int64_t point = random_below(lane, span);
        ahead += lane->beyond + point;
        lane->beyond = span - point;
    }
    lane->ahead = ahead;
    return points;
}

/* Rounded up or down at random, so that sums stay true. */
static int64_t divide(struct lane *lane, int64_t amount, int64_t by)
{
    return (amount + random_below(lane, by)) / by;
}

static void capture(struct thread *thread)
{
    if (attached_tstate())
        frames_capture(thread);
    else
        thread->depth = 1, thread->stack[0] = (struct captured){.name = YNP_NAME_NO_FRAME};
}

static void add(struct thread *thread, const void *block, int64_t count, int64_t bytes)
{
    capture(thread);
    lock();
    struct tree *tree = thread_tree(thread, YNP_ALLOCATIONS);
    int32_t node = tree ? frames_node(thread, tree) : NO_NODE;
    if (node != NO_NODE) {
        int64_t *amounts = tree_node(tree, node)->amounts;
        amounts[ALLOC_COUNT] += count, amounts[ALLOC_BYTES] += bytes, amounts[ALLOC_RECORDED]++;
        live_add(block, tree, node, bytes);
    } else if (recording(YNP_ALLOCATIONS))
        count_lost(YNP_ALLOCATIONS, YNP_NO_ROOM);
    unlock();
}

void alloc_record(const void *block, size_t size)
{
    struct lane *lane = &lanes[lane_number()];
    int64_t count = 1, bytes = (int64_t)size, span = LOAD(stretch);
    if (!span)
        lane->ahead = NO_POINT;
    if (!recording(YNP_ALLOCATIONS))
        return;
    if (size < exact_from) {
        int64_t length = size < UNIT ? UNIT : bytes;
        int64_t points = span ? advance(lane, length, span) : 0;
        if (!points)
            return;
        count = divide(lane, points * span, length);
        bytes = size < UNIT ? count * bytes : points * span;
    }
    struct thread *thread = this_thread();
    if (!thread || thread->inside)
        return;
    thread->inside = true;
    if (count_only)
        tally_add(thread, lane_number(), bytes);
    else
        add(thread, block, count, bytes);
    thread->inside = false;
}

bool alloc_forget(const void *block)
{
    if (!block || !recording(YNP_ALLOCATIONS))
        return false;
    lock();
    bool followed = live_remove(block);
    unlock();
    return followed;
}

static void lay_points(int64_t span)
{
    STORE(stretch, span);
    uint64_t seed = (uint64_t)monotonic_ns();
    for (struct lane *lane = lanes; lane < lanes + LANES; lane++) {
        lane->random = seed++ * UINT64_C(0xD1342543DE82EF95);
        lane->ahead = span ? random_below(lane, span) : NO_POINT;
        lane->beyond = span - lane->ahead;
    }
}

/* alloc_plan(each, size_limit, count_only), with the recording off. A limit of -1 is none. */
NATIVE(alloc_plan)
{
    int64_t each = PyLong_AsLongLong(arguments[0]);
    exact_from = (size_t)PyLong_AsLongLong(arguments[1]);
    count_only = PyLong_AsLongLong(arguments[2]);
    if (!live_prepare() || !tally_prepare(count_only))
        return PyErr_NoMemory();
    lay_points(UNIT * (each < EACH_MAX ? each : EACH_MAX));
    if (each == 1 || count_only)
        exact_from = 0;
    else if (each && exact_from > (size_t)stretch)
        exact_from = (size_t)stretch;
    alloc_quick_below = exact_from < PYMALLOC_BELOW ? exact_from : PYMALLOC_BELOW;
    return new_none();
}

/* Call it once the recording is off. Hooks that have to stay then let everything pass. */
NATIVE(alloc_finish)
{
    lay_points(0);
    alloc_quick_below = PYMALLOC_BELOW;
    tally_finish();
    lock();
    live_forget_all();
    unlock();
    return new_none();
}
