"""The handlers of ProfilerService, one file for each area. They only translate."""
