"""The C core: the sampling loop and the frame walk."""
