/* What the parts that record exceptions share. */
#pragma once
#include "link.h"

/* exception_origin.c and exception_record.c. `code` and `offset` are where the exception is now.
 * No exception may be set, and none is left set. */
bool exception_is_new(object *exception, object *traceback, object *code, int32_t offset);
void exception_sighted(object *exception, object *traceback, object *code, int32_t offset);

/* exception_hook.c, for 3.8 to 3.11. While the hook is on, the agent's thread is to call the second
 * now and then, with the GIL: it finds the threads that lack the hook. */
bool exception_hook_is_on(void);
void exception_hook_tend(void);
