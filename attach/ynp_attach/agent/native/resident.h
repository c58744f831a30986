/* Runs the agent's Python, which the daemon sends, in globals of its own. It all needs the GIL. */
#pragma once
#include "link.h"

/* Begin a connection through `agent->region`. Returns its generation, or 0. */
uint32_t resident_open(void);
/* The first request of a connection is the source of resident/main.py. */
bool resident_answer(char *mail, uint32_t *size);
/* Stop every recording, and let go of all that the connection holds of the application's. */
void resident_close(void);
/* Let go of the agent's own Python too, which is otherwise kept for the next connection. */
void resident_forget(void);
