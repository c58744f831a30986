"""The agent's C library. It is only ever loaded into targets."""
