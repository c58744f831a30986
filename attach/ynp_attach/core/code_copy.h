/* Copies what names a code object and maps it to lines. */
#pragma once

#include "remote.h"

size_t code_extent(const struct ynp_layout *layout);

/* Replaces `record` with a struct ynp_code and what follows it. `header` is a copy of the object. */
bool code_copy(const struct remote *remote, const struct ynp_layout *layout, const char *header,
               struct ynp_buffer *record);
