"""Version 1 of the gRPC contract, and the stubs generated from it."""
