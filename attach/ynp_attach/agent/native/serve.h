/* The agent's own threads. Each serves one daemon, through shared memory alone, and then ends. */
#pragma once
#include "link.h"

/* Call this on a new thread that has every signal blocked and no thread state, and let the thread
 * end after it: the application may be waiting for that. It sets the guards, and starts another
 * thread to serve. `fd` is a memfd that allows sealing, and that the daemon knows of. */
__attribute__((visibility("default"))) void ynp_agent_main(int fd);

/* Have every thread note where it was, and end. */
void serve_park(void);
bool serve_is_parked(void);
bool serve_has_visits(void);
/* Start them again. It needs the GIL. */
void serve_resume(void);
