"""Spins in a thread whose innermost frame, code and names each end at a page that is not mapped.

usage: fenced.py LIBRARY, a build of fence.c

After a line of input, the end of the innermost function's name is not mapped either.
"""

import ctypes
import gc
import mmap
import sys
import threading

# A generator holds its frame, so that comes from the allocator in every version.
SOURCE = """def outer_call():
    next(generator)
def inner_call(letters):
    arrived.set()
    while True: pass
    yield
"""

gc.disable()  # a free-threaded collector knows only its own allocator
fence = ctypes.PyDLL(sys.argv[1])
install = fence.install
gc.collect()  # empties the lists of free frames
install()
arrived = threading.Event()
scope = {"arrived": arrived}
exec(compile(SOURCE, "".join(["fenced", "_source"]), "exec"), scope)
inner = scope["inner_call"]
fields = {"co_name", "co_qualname"}.intersection(dir(inner.__code__))
code = inner.__code__ = inner.__code__.replace(**dict.fromkeys(fields, chr(0x449) * 3000))
generator = scope["generator"] = inner("-".join("xyz"))
thread = threading.Thread(target=scope["outer_call"], name="-".join("ab"), daemon=True)
thread.start()
arrived.wait()
table = code.co_linetable if hasattr(code, "co_lines") else code.co_lnotab
frame = generator if sys.version_info >= (3, 11) else generator.gi_frame
for each in frame, code, code.co_name, code.co_filename, table, thread.name:
    assert fence.is_fenced(ctypes.py_object(each)), each
print("READY", flush=True)

sys.stdin.readline()
last_page = (id(code.co_name) + 2 * len(code.co_name)) // mmap.PAGESIZE * mmap.PAGESIZE
assert ctypes.CDLL(None).munmap(ctypes.c_void_p(last_page), mmap.PAGESIZE) == 0
print("DONE", flush=True)
threading.Event().wait()
