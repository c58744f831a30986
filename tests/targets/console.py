"""Runs each line of standard input, a JSON string of code, and prints `result` as JSON."""

import ctypes
import json
import sys

ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
scope = {
    "runtime": ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")),
    "tstate": ctypes.pythonapi.PyThreadState_Get(),
}
print("ready", flush=True)
for line in sys.stdin:
    exec(json.loads(line), scope)
    print(json.dumps(scope.pop("result", None)), flush=True)
