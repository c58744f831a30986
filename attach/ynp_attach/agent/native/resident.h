/* Runs the agent's Python, which the daemon sends, in globals of its own. */
#pragma once
#include "link.h"

/* Take the GIL, unless the interpreter is on its way out. */
bool resident_enter(void);
void resident_leave(void);
bool resident_exiting(void);

/* These need the GIL. The first request of a connection is the source of resident/main.py. */
bool resident_answer(char *mail, uint32_t *size);
void resident_shut_down(void);
