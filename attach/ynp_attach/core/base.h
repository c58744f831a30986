/* What every part of the core needs: the API's types, growable buffers and field access. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include "api.h"
#pragma GCC visibility pop

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A buffer seen as an array. Growing it moves the items. */
#define ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define COUNT(type, buffer) ((buffer).size / sizeof(type))

/* Adds `size` bytes and returns where they start, or NULL when memory has run out. */
static inline void *buffer_grow(struct ynp_buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->capacity - buffer->size < size) {
        size_t capacity = MAX(2 * buffer->capacity, buffer->size + size + 64);
        char *data = realloc(buffer->data, capacity);
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline bool buffer_add(struct ynp_buffer *buffer, const void *data, size_t size)
{
    void *room = buffer_grow(buffer, size);
    if (room && size)
        memcpy(room, data, size);
    return room;
}

static inline void buffer_swap(struct ynp_buffer *a, struct ynp_buffer *b)
{
    struct ynp_buffer kept = *a;
    *a = *b;
    *b = kept;
}

static inline uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 29;
}

static inline bool present(int32_t offset)
{
    return offset >= 0;
}

/* The fields that we read of any one struct lie within this many bytes of its start. */
#define STRUCT_MAX 512

/* A little-endian field of a copied struct; 0 if the layout lacks it. */
static inline uint64_t field(const char *copy, int32_t offset, size_t size)
{
    uint64_t value = 0;
    if (present(offset))
        memcpy(&value, copy + offset, size);
    return value;
}

/* How many bytes to copy so as to have every one of these fields. */
#define EXTENT(...) extent((int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}) / 4)

static inline size_t extent(const int32_t *offsets, size_t count)
{
    int32_t last = 0;
    for (size_t i = 0; i < count; i++)
        last = MAX(last, offsets[i]);
    return (size_t)last + 8;
}
