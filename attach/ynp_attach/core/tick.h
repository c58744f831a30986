/* One tick: finds every thread's stack and state, doing no work for those that did not run. */
#pragma once

#include "steady.h"
#include "trie.h"

/* Everything that is known of the target. It points into itself, so it must not move. */
struct observer {
    struct remote remote;
    struct tasks tasks;
    struct runtime runtime;
    struct steady steady;
    struct trie trie;
    int stop_fd;
    int64_t interpreter; /* as in the settings */
    enum ynp_detail detail;
    bool eager; /* poll every thread whenever any may have run Python */
};

/* Whether every struct fits the room that the core copies it to. */
bool observer_fits(const struct ynp_layout *layout);

bool observer_start(struct observer *observer, const struct ynp_settings *settings,
                    struct outbox *outbox);

/* Sets each thread's `sample`, unless it returns a reason to end. */
enum ynp_ending observe(struct observer *observer, int64_t now);

void observer_free(struct observer *observer);
