/* Numbers the code objects on a stack, and notices when an address holds a new one. */
#pragma once

#include "outbox.h"
#include "walk.h"

struct codes {
    struct remote *remote;
    const struct ynp_layout *layout;
    struct outbox *outbox;
    struct ynp_buffer entries, due, pieces, headers, record;
    struct index index;
    uint64_t code_type, pass;
    uint32_t count;
    size_t copied;
};

/* Sets each frame's code number and offset. The `settled` outermost frames were there at the
 * thread's last sample too. Fails if a frame makes no sense, as in a torn read. */
bool codes_resolve(struct codes *codes, struct stack *stack, size_t settled, int64_t now);

/* Whether every frame's code address has been seen before. It reads nothing from the target. */
bool codes_seen(struct codes *codes, const struct stack *stack);

bool codes_full(const struct codes *codes);
void codes_free(struct codes *codes);
