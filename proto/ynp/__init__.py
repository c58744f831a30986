"""The client for ynpd."""
