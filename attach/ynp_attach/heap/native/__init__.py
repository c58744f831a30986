"""The C library that walks a copy of a heap."""
