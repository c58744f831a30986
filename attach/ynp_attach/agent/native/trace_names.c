/* Names C functions, and methods by the class that they were called on. */
#include <string.h>

#include "trace.h"

#define TEXT_MAX 512

/* Bytes from tp_flags, the same in every version. */
enum { TYPE_METHODS = 64, TYPE_BASE = 88 };

extern struct method __start_ynp_natives[], __stop_ynp_natives[];

bool is_new(const struct method *definition) { return !strcmp(definition->name, "__new__"); }

static object *definer(object *type, const struct method *definition)
{
    for (; type; type = AT(object *, type, layout.type_flags + TYPE_BASE))
        for (struct method *each = AT(struct method *, type, layout.type_flags + TYPE_METHODS);
             each && each->name; each++)
            if (each == definition)
                return type;
    return NULL;
}

static object *owner_of(object *callable, const struct method *definition)
{
    if (type_of(callable) == PyMethodDescr_Type)
        return fields_of(callable)[DESCRIPTOR_TYPE];
    object *self = fields_of(callable)[FUNCTION_SELF];
    if (!self)
        return NULL;
    return (is_type(self) ? definer(self, definition) : NULL) ?: definer(type_of(self), definition);
}

uint32_t name_of_builtin(object *callable)
{
    const struct method *definition = builtin_definition(callable);
    bool unbound = type_of(callable) == PyMethodDescr_Type;
    if (definition >= __start_ynp_natives && definition < __stop_ynp_natives)
        return NAME_HIDDEN;
    /* Every type's __new__ has one definition. One made at run time can be freed and reused. */
    object *self = unbound ? NULL : fields_of(callable)[FUNCTION_SELF];
    bool by_type = self && is_new(definition) && is_type(self);
    struct name_key key = {definition, by_type ? (const void *)self : definition->name,
                           .hold_second = by_type};
    uint32_t name = name_find(key.first, key.second);
    if (name != NAME_UNKNOWN)
        return name;

    struct naming naming = {.kind = KIND_BUILTIN, .name.utf8 = definition->name};
    object *owner = by_type ? self : owner_of(callable, definition);
    char module[TEXT_MAX] = "builtins";
    if (owner) {
        const char *full = AT(const char *, owner, layout.type_name), *dot = strrchr(full, '.');
        if (dot && dot - full < TEXT_MAX)
            memcpy(module, full, (size_t)(dot - full)), module[dot - full] = 0;
        naming.prefix.utf8 = dot ? dot + 1 : full;
        naming.module.utf8 = dot || !(PyType_GetFlags(owner) & HEAP_TYPE) ? module : NULL;
    } else {
        naming.module.str = fields_of(callable)[FUNCTION_MODULE];
    }
    return name_add(key, &naming);
}

static object *item(object *tuple, ssize_t index)
{
    return (&AT(object *, tuple, layout.tuple_items))[index];
}

static ssize_t length(object *tuple) { return AT(ssize_t, tuple, layout.object_size); }

/* An argument that an inner function uses is in a cell. Before 3.11 the cells follow the locals. */
static object *first_argument_of(void *frame, object *code, object *names)
{
    uintptr_t *locals = &AT(uintptr_t, frame, layout.frame_locals);
    object *value = untagged(locals[0]);
    bool in_cell = !value && layout.code_cell_names >= 0;
    object *cells = in_cell ? AT(object *, code, layout.code_cell_names) : NULL;
    for (ssize_t i = 0; cells && i < length(cells); i++)
        if (item(cells, i) == item(names, 0))
            value = untagged(locals[length(names) + i]);
    return value && type_of(value) == PyCell_Type ? fields_of(value)[0] : value;
}

static object *class_called_on(void *frame)
{
    object *code = code_of(frame), *names = AT(object *, code, layout.code_local_names);
    if (AT(int, code, layout.code_arg_count) < 1)
        return NULL;
    bool self = !PyUnicode_CompareWithASCIIString(item(names, 0), "self");
    bool cls = !self && !PyUnicode_CompareWithASCIIString(item(names, 0), "cls");
    object *value = self || cls ? first_argument_of(frame, code, names) : NULL;
    return !value ? NULL : self ? type_of(value) : is_type(value) ? value : NULL;
}

uint32_t name_by_class(void *frame, uint32_t plain_name)
{
    object *class = class_called_on(frame), *code = code_of(frame);
    uint32_t name = class ? name_find(code, class) : plain_name;
    if (name != NAME_UNKNOWN)
        return name;

    struct naming naming = naming_of_code(code, globals_of(frame));
    char text[TEXT_MAX + 1];
    text[text_write(text, TEXT_MAX, naming.name)] = 0;
    const char *dot = strrchr(text, '.'), *class_name = AT(const char *, class, layout.type_name);
    /* From 3.11 a qualified name tells a method from a function whose argument is called self. */
    if (PyType_GetQualName && (!dot || (dot > text && dot[-1] == '>')))
        return plain_name;
    naming.name = (struct text){.utf8 = dot ? dot + 1 : text};
    naming.prefix.utf8 = (dot = strrchr(class_name, '.')) ? dot + 1 : class_name;
    if (PyType_GetQualName && PyType_GetFlags(class) & HEAP_TYPE)
        naming.prefix.str = PyType_GetQualName(class);
    struct name_key key = {code, class, .hold_first = true, .hold_second = true};
    name = name_add(key, &naming);
    Py_DecRef(naming.prefix.str);
    return name;
}
