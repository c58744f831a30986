"""Finding and decoding a CPython runtime in another process's memory."""
