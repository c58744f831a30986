"""Options, listeners and gRPC handlers."""
