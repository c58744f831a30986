"""The types written in C whose instances are read exactly, by their `tp_name`."""

from dataclasses import dataclass

from ynp_attach.heap.graph import EdgeKind, NodeKind
from ynp_attach.heap.native.scan_binding import lib


@dataclass(frozen=True, slots=True)
class KnownType:
    body: int = lib.BODY_PLAIN
    structures: tuple[str, ...] = ()  # whose references the tables list
    edge_kind: EdgeKind = EdgeKind.INTERNAL
    node_kind: NodeKind = NodeKind.OBJECT
    named_by: str = ""  # a field of the tables
    # No header declares some structures. These count words after the object's header.
    words: tuple[tuple[int, str], ...] = ()
    guess_from: int | None = None  # the first of the words that vary between releases


def _generator(*structures: str) -> KnownType:
    return KnownType(
        lib.BODY_GENERATOR,
        ("generator", *structures),
        node_kind=NodeKind.FUNCTION,
        named_by="generator.__qualname__",
    )


_EMPTY = KnownType()
_BUILTIN = KnownType(structures=("builtin",))
_DESCRIPTOR = KnownType(structures=("descriptor",))
_WEAK = KnownType(structures=("weakref",))
_DICT_VIEW = KnownType(words=((0, "mapping"),))

KNOWN_TYPES = {
    "object": _EMPTY,
    "float": _EMPTY,
    "complex": _EMPTY,
    "int": KnownType(lib.BODY_INT),
    "bool": KnownType(lib.BODY_INT),
    "str": KnownType(lib.BODY_STR),
    "bytes": KnownType(lib.BODY_BYTES),
    "bytearray": KnownType(lib.BODY_BYTEARRAY),
    "tuple": KnownType(lib.BODY_TUPLE),
    "list": KnownType(lib.BODY_LIST),
    "set": KnownType(lib.BODY_SET),
    "frozenset": KnownType(lib.BODY_SET),
    "dict": KnownType(lib.BODY_DICT),
    "frozendict": KnownType(lib.BODY_DICT),
    "mappingproxy": _DICT_VIEW,
    "dict_keys": _DICT_VIEW,
    "dict_values": _DICT_VIEW,
    "dict_items": _DICT_VIEW,
    "range": KnownType(words=((0, "start"), (1, "stop"), (2, "step"), (3, "length"))),
    "type": KnownType(lib.BODY_TYPE, ("type",), node_kind=NodeKind.CLASS),
    "module": KnownType(
        lib.BODY_MODULE, ("module",), node_kind=NodeKind.MODULE, named_by="module.__name__"
    ),
    "function": KnownType(
        lib.BODY_FUNCTION,
        ("function",),
        node_kind=NodeKind.FUNCTION,
        named_by="function.__qualname__",
    ),
    "code": KnownType(lib.BODY_CODE, ("code",), node_kind=NodeKind.FUNCTION, named_by="code_name"),
    "frame": KnownType(lib.BODY_FRAME, ("frame",), node_kind=NodeKind.FUNCTION),
    "generator": _generator(),
    "coroutine": _generator("coroutine"),
    "async_generator": _generator("async_generator"),
    "property": KnownType(
        words=((0, "fget"), (1, "fset"), (2, "fdel"), (3, "__doc__")), guess_from=4
    ),
    "cell": KnownType(structures=("cell",)),
    "method": KnownType(structures=("method",), edge_kind=EdgeKind.ATTRIBUTE),
    "traceback": KnownType(structures=("traceback",), edge_kind=EdgeKind.ATTRIBUTE),
    # Later releases add the notes, after the dict and the arguments.
    "BaseException": KnownType(
        structures=("exception",), edge_kind=EdgeKind.ATTRIBUTE, guess_from=0
    ),
    "builtin_function_or_method": _BUILTIN,
    "builtin_method": KnownType(guess_from=0),
    "method_descriptor": _DESCRIPTOR,
    "classmethod_descriptor": _DESCRIPTOR,
    "member_descriptor": _DESCRIPTOR,
    "getset_descriptor": _DESCRIPTOR,
    "wrapper_descriptor": _DESCRIPTOR,
    "weakref": _WEAK,
    "weakproxy": _WEAK,
    "weakcallableproxy": _WEAK,
    "weakref.ReferenceType": _WEAK,
    "weakref.ProxyType": _WEAK,
    "weakref.CallableProxyType": _WEAK,
    "collections.deque": KnownType(lib.BODY_DEQUE),
    "collections.OrderedDict": KnownType(lib.BODY_ORDERED_DICT),
    # A cache begins with the head of its list of entries, whose links own nothing.
    "functools._lru_cache_wrapper": KnownType(
        edge_kind=EdgeKind.ATTRIBUTE, words=((7, "cache"), (9, "function")), guess_from=10
    ),
    "functools._lru_list_elem": KnownType(
        edge_kind=EdgeKind.ATTRIBUTE, words=((3, "key"), (4, "result"))
    ),
    "_thread._local": KnownType(lib.BODY_THREAD_LOCAL, guess_from=0),
    "array.array": KnownType(lib.BODY_ARRAY),
    "_io.BytesIO": KnownType(lib.BODY_BYTES_IO),
    "numpy.ndarray": KnownType(lib.BODY_NDARRAY),
}
