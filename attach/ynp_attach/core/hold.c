/* Has the ptrace helper stop a thread and let it go. */
#include "hold.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define ANSWER_TIMEOUT_MS 5000

static bool ask(int tracer_fd, int32_t tid)
{
    return send(tracer_fd, &tid, sizeof tid, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof tid;
}

enum hold_result hold_thread(int tracer_fd, int32_t tid)
{
    int32_t error;
    if (!ask(tracer_fd, tid) ||
        poll(&(struct pollfd){.fd = tracer_fd, .events = POLLIN}, 1, ANSWER_TIMEOUT_MS) != 1 ||
        recv(tracer_fd, &error, sizeof error, MSG_DONTWAIT) != sizeof error)
        return HOLD_IMPOSSIBLE;
    return !error ? HOLD_STOPPED : error == ESRCH || error == ETIMEDOUT ? HOLD_MISSED : HOLD_IMPOSSIBLE;
}

void hold_release(int tracer_fd)
{
    ask(tracer_fd, 0);
}
