/* A local copy of the memory that one stack walk touches. */
#include "view.h"

#define PAGE 4096
#define PAGES_MAX 2048  /* beyond it, reads go to the target each time */
#define IDLE_WALKS 4    /* an untouched page stays in the plan for this long */

struct range {
    uint16_t start, end;
};

struct span {
    uint64_t page;
    struct range range;
    uint16_t idle;
};

struct page {
    struct span planned;
    struct range held, touched;
};

static struct range join(struct range a, struct range b)
{
    return a.end ? (struct range){MIN(a.start, b.start), MAX(a.end, b.end)} : b;
}

static char *bytes_of(const struct view *view, const struct page *page)
{
    return view->bytes.data + (2 * (size_t)(page - ITEMS(struct page, view->pages)) + view->copy) * PAGE;
}

static struct page *add_page(struct view *view, struct span span)
{
    size_t count = COUNT(struct page, view->pages);
    view->bytes.size = 2 * count * PAGE;
    if (count >= PAGES_MAX || !buffer_grow(&view->bytes, 2 * PAGE) ||
        !buffer_add(&view->pages, &(struct page){.planned = span}, sizeof(struct page)))
        return NULL;
    index_add(&view->index, (uint32_t)mix(span.page), count);
    return ITEMS(struct page, view->pages) + count;
}

static struct page *find_page(struct view *view, uint64_t address)
{
    struct page *pages = ITEMS(struct page, view->pages);
    uint32_t probe = 0;
    for (int32_t at; (at = index_next(&view->index, (uint32_t)mix(address), &probe)) >= 0;)
        if (pages[at].planned.page == address)
            return &pages[at];
    return add_page(view, (struct span){.page = address});
}

/* Fills each page's held range in that many copies, and empties it if that fails. */
static void fetch(struct view *view, size_t copies)
{
    struct page *pages = ITEMS(struct page, view->pages);
    size_t count = COUNT(struct page, view->pages), wanted = 0, next = 0;
    view->pieces.size = view->copy = 0;
    view->has_second = copies == 2;
    struct piece *pieces = buffer_grow(&view->pieces, copies * count * sizeof *pieces);
    for (size_t i = 0; pieces && i < copies * count; i++) {
        const struct page *page = &pages[i % count];
        if (page->held.end)
            pieces[wanted++] = (struct piece){
                .address = page->planned.page + page->held.start,
                .size = (size_t)(page->held.end - page->held.start),
                .data = bytes_of(view, page) + i / count * PAGE + page->held.start};
    }
    remote_read_all(view->remote, pieces, wanted);
    for (size_t i = 0; i < count; i++) {
        if (!pages[i].held.end)
            continue;
        if (!pieces || !pieces[next].ok || !pieces[next + (copies - 1) * wanted / 2].ok)
            pages[i].held = (struct range){0};
        next++;
    }
}

void view_load(struct view *view, const struct ynp_buffer *plan, bool twice)
{
    view->pages.size = 0;
    index_clear(&view->index);
    for (size_t i = 0; i < COUNT(struct span, *plan); i++) {
        struct page *page = add_page(view, ITEMS(struct span, *plan)[i]);
        if (page)
            page->held = page->planned.range;
    }
    fetch(view, twice ? 2 : 1);
}

void view_advance(struct view *view)
{
    if (view->has_second) {
        view->has_second = false;
        view->copy = 1;
        return;
    }
    struct page *pages = ITEMS(struct page, view->pages);
    for (size_t i = 0; i < COUNT(struct page, view->pages); i++)
        pages[i].held = pages[i].touched;
    fetch(view, 1);
}

static bool read_in_page(struct view *view, uint64_t address, size_t size, char *data)
{
    struct range range = {(uint16_t)(address % PAGE), (uint16_t)(address % PAGE + size)};
    struct page *page = find_page(view, address - range.start);
    if (!page)
        return remote_read(view->remote, address, size, data);
    if (range.start < page->held.start || range.end > page->held.end) {
        view->has_second = false;
        if (!remote_read(view->remote, page->planned.page, PAGE, bytes_of(view, page)))
            return false;
        page->held = (struct range){0, PAGE};
    }
    page->touched = join(page->touched, range);
    memcpy(data, bytes_of(view, page) + range.start, size);
    return true;
}

bool view_read(struct view *view, uint64_t address, size_t size, void *data)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, PAGE - (address + done) % PAGE);
        if (!read_in_page(view, address + done, part, (char *)data + done))
            return false;
    }
    return true;
}

void view_plan(const struct view *view, struct ynp_buffer *plan)
{
    plan->size = 0;
    for (size_t i = 0; i < COUNT(struct page, view->pages); i++) {
        const struct page *page = ITEMS(struct page, view->pages) + i;
        struct span span = page->planned;
        if (page->touched.end)
            span = (struct span){span.page, join(span.range, page->touched), 0};
        else if (!span.range.end || ++span.idle > IDLE_WALKS)
            continue;
        buffer_add(plan, &span, sizeof span);
    }
}

void view_free(struct view *view)
{
    free(view->pages.data);
    free(view->bytes.data);
    free(view->pieces.data);
    free(view->index.slots);
}
