"""What the kernel knows and allows about a process."""
