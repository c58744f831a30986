/* Has the ptrace helper stop a thread and let it go. process/tracer.py is the other end. */
#pragma once

#include "base.h"

enum hold_result { HOLD_STOPPED, HOLD_MISSED, HOLD_IMPOSSIBLE };

/* HOLD_MISSED: the thread has gone, or would not stop in time. */
enum hold_result hold_thread(int tracer_fd, int32_t tid);
void hold_release(int tracer_fd);
