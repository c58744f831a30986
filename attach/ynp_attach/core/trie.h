/* Gives each distinct stack a number. */
#pragma once

#include "index.h"
#include "outbox.h"

#define NO_PARENT (-1)
#define NO_ROOM (-2)

struct trie {
    struct outbox *outbox;
    struct ynp_buffer nodes;
    struct index index;
};

/* Adds the markers as roots, so that a marker's number is also its stack's. */
bool trie_start(struct trie *trie);

/* The stack that is `parent` and one more frame. NO_ROOM passes through. */
int32_t trie_child(struct trie *trie, int32_t parent, uint32_t code, int32_t offset);

bool trie_full(const struct trie *trie);
void trie_free(struct trie *trie);
