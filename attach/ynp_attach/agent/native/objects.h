/* Reads the fields of objects and frames, where the layout says that they are. */
#pragma once
#include "link.h"

static inline void *type_of(object *any) { return AT(void *, any, layout.object_type); }

/* What follows an object's header, which ends with its type. */
static inline void *body_of(object *any) { return &AT(void *, any, layout.object_type) + 1; }
static inline void **fields_of(object *any) { return body_of(any); }

/* Among the fields of a PyCFunctionObject, and of a PyMethodDescrObject. */
enum { FUNCTION_DEFINITION, FUNCTION_SELF, FUNCTION_MODULE };
enum { DESCRIPTOR_TYPE, DESCRIPTOR_DEFINITION = 3 };

/* From 3.14 a frame's references carry tags in the low bits. */
static inline object *untagged(uintptr_t word) { return (object *)(word & ~(uintptr_t)3); }

static inline object *code_of(void *frame)
{
    return untagged(AT(uintptr_t, frame, layout.frame_code));
}

static inline object *globals_of(void *frame) { return AT(object *, frame, layout.frame_globals); }
static inline void *previous_of(void *frame) { return AT(void *, frame, layout.frame_previous); }

static inline bool is_shim(void *frame)
{
    return layout.owner_first_shim >= 0 &&
           AT(char, frame, layout.frame_owner) >= layout.owner_first_shim;
}
