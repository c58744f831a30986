"""Serves clients through a NATS broker, to which the daemon dials out."""
