/* Keeps the agent's Python from setting off a collection, which would run the application's
 * finalizers on our thread. All of this needs the GIL. */
#pragma once
#include "python.h"

bool collector_prepare(void);
void collector_forget(void);
void collector_pause(void);
void collector_resume(void);
