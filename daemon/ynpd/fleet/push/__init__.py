"""Continuous profiling: pushes what the sessions sample to Pyroscope and OTLP collectors."""
