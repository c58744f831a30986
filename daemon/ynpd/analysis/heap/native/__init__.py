"""The passes over a heap that NumPy cannot make."""
