"""The ways in which numbers, bytes, text and zip files are damaged."""

import io
import json
import zipfile

_ODD_TEXT = [
    *"\0\t\n\r\x0b\x1b\x1c\x85\xa0\u2028\ufeff \"'#,:=@%*?[]{}\\/~.-+_é²٣İß😀",
    *("${", "${HOME}", "{}", "{0}", "~nobody-here", "nan", "inf", "-0", "1e999", "1e-999"),
    *("0x10", "1_0", "9" * 20, "9" * 400, "9" * 5000, "0." + "0" * 400 + "1", "a" * 300),
]
_ODD_JSON = [None, True, -1, 0, 1, 2**31, 2**63 - 1, 2**64, 0.5, 1e999, "", "-1", "\ud800", [], {}]
_ODD_JSON += ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", str(2**63 - 1), [None], [{}]]


def number(rng, old, size):
    """An unsigned number of `size` bytes: near the old one, near a limit, or any."""
    bits = 8 * size
    near, limit = rng.randint(-2, 2), 1 << rng.choice([bits, bits - 1, rng.randrange(bits)])
    choices = 0, rng.randrange(8), old + near, old ^ limit, limit + near, rng.getrandbits(bits)
    return rng.choice(choices) % (1 << bits)


def word(rng, data, at, size):
    old = int.from_bytes(data[at : at + size], "little")
    data[at : at + size] = number(rng, old, size).to_bytes(size, "little")


def binary(rng, data):
    data = bytearray(data)
    at, size = rng.randrange(len(data) + 1), rng.choice([1, 2, 4, 8])
    if rng.random() < 0.8:
        word(rng, data, at, size)
    else:
        data[at : at + rng.choice([0, size, len(data)])] = rng.randbytes(rng.choice([0, size]))
    return bytes(data)


def text(rng, clean, words=()):
    for _ in range(rng.choice([0, 1, 1, 1, 2, 5])):
        at = rng.randrange(len(clean) + 1)
        new = rng.choice(rng.choice([_ODD_TEXT, _ODD_TEXT, words or [""], ["", clean[:at]]]))
        clean = clean[:at] + new + clean[at + rng.choice([0, 0, 1, 3, 10]) :]
    return clean


def _json(rng, value):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(_ODD_JSON)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = _json(rng, value[key])
    return value


def archive(rng, whole):
    """Mostly a sound zip with wrong values in it, since a checksum would stop all else."""
    if rng.random() < 0.1:
        return binary(rng, whole)
    with zipfile.ZipFile(io.BytesIO(whole)) as zipped:
        members = {name: bytearray(zipped.read(name)) for name in zipped.namelist()}
    if rng.random() < 0.15:
        manifest = _json(rng, json.loads(members["manifest.json"]))
        members["manifest.json"] = json.dumps(manifest).encode()
    else:
        for name in rng.choices([n for n in members if members[n]], k=rng.choice([1, 1, 2, 3])):
            data = members[name]
            if data and rng.random() < 0.9:
                size = rng.choice([size for size in (1, 4, 8, 8) if len(data) % size == 0])
                word(rng, data, rng.randrange(0, len(data), size), size)
            else:
                members[name] = bytearray(binary(rng, data))
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as zipped:
        for name, data in members.items():
            zipped.writestr(name, bytes(data))
    return result.getvalue()
