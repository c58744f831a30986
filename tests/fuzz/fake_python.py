"""Lays out an interpreter's threads, frames and code objects in memory, from a table alone."""

from ynp_attach.cpython.layout import ABSENT, Layout

BASE, SIZE = 0x2000_0000, 1 << 20  # below ASan's shadow, and above any program that is not PIE
FILE = "/srv/app.py"
_ROOM = 512


class FakePython:
    """`fields` has the offset in `data` and the size of all that was written."""

    def __init__(self, table, tids, depth):
        self.layout = layout = Layout(**table.layout)
        self.data, self.fields, self.addresses = bytearray(), [], []
        self.runtime = self._new("runtime", "gil")
        interpreter, gil = self._new("interp", "gil"), self._new("gil")
        self._set(self.runtime, runtime_interpreters_head=interpreter)
        self._code_type = self._new()
        self._set(self._code_type, type_name=self._bytes(b"code\0"))
        states = [0, *(self._new("tstate") for _ in tids), 0]
        self._set(interpreter, interp_next=0, interp_id=0, interp_threads_head=states[1])
        self._set(interpreter, interp_gil=gil, interp_next_thread_id=len(tids))
        if layout.interp_gil == ABSENT:
            gil = self.runtime + layout.runtime_gil
        self._set(gil, gil_last_holder=states[1], gil_switch_number=1)
        self._set(gil, 4, gil_locked=1, gil_enabled=1)
        for holder, at in (self.runtime, layout.runtime_gc), (interpreter, layout.interp_gc):
            if at != ABSENT:
                self._set(holder + at, 4, gc_collecting=0)
        codes = [self._code(f"call_{level}") for level in range(depth)]
        for row, tid in enumerate(tids, 1):
            state, pthread, top = states[row], self._new(size=1024), self._stack(codes)
            self._put(pthread, 720, tid)  # where glibc keeps it
            if layout.cframe_frame != ABSENT:
                self._set(cframe := self._new(), cframe_frame=top)
                top = cframe
            self._set(state, tstate_prev=states[row - 1], tstate_next=states[row + 1])
            self._set(state, tstate_interp=interpreter, tstate_id=row, tstate_frame=top)
            self._set(state, tstate_pthread=pthread, tstate_native_id=tid)
            self._set(state, 4, tstate_attached=row == 1)

    def _new(self, *prefixes, size=_ROOM):
        offsets = (
            getattr(self.layout, name)
            for name in Layout.__annotations__
            if name.partition("_")[0] in prefixes
        )
        self.addresses.append(BASE + len(self.data))
        self.data += bytes(max(offsets, default=0) // 8 * 8 + size + 8)
        return self.addresses[-1]

    def _put(self, base, offset, value, size=8):
        if offset != ABSENT:
            at = base + offset - BASE
            self.data[at : at + size] = (value % 256**size).to_bytes(size, "little")
            self.fields.append((at, size))

    def _set(self, base, size=8, **values):
        for name, value in values.items():
            self._put(base, getattr(self.layout, name), value, size)

    def _bytes(self, content, offset=0):
        address = self._new()
        for at, byte in enumerate(content, address + offset - BASE):
            self.data[at] = byte
        self.fields.append((address + offset - BASE, 4))
        return address

    def _text(self, text):
        layout = self.layout
        address = self._bytes(text.encode(), layout.str_ascii_data)
        shifts = layout.str_kind_shift, layout.str_compact_shift, layout.str_ascii_shift
        self._set(address, 4, str_state=sum(1 << shift for shift in shifts))
        self._set(address, str_length=len(text))
        return address

    def _code(self, name):
        code, table = self._new(), self._bytes(b"\xd7\x00" * 4, self.layout.bytes_data)
        self._set(table, object_size=8)
        self._set(code, object_type=self._code_type, object_size=20, code_tlbc=0)
        self._set(code, code_name=self._text(name), code_filename=self._text(FILE))
        self._set(code, code_line_table=table)
        self._set(code, 4, code_first_line=7, code_first_traceable=0, code_version=code)
        return code

    def _stack(self, codes):
        layout, below = self.layout, 0
        if layout.owner_first_shim != ABSENT:
            self._set(below := self._new(), 1, frame_owner=layout.owner_first_shim)
            self._set(below, frame_previous=0)
        for code in codes:
            frame = self._new()
            self._set(frame, frame_previous=below, frame_code=code, frame_globals=0)
            self._set(frame, frame_instruction=code + layout.code_bytecode + 4, frame_function=code)
            self._set(frame, frame_stack_pointer=frame + layout.frame_locals)
            self._set(frame, 4, frame_lasti=2, frame_stack_top=0, frame_tlbc_index=0)
            self._set(frame, 1, frame_owner=0, frame_is_entry=not below)
            below = frame
        return below
