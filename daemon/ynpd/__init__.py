"""The ynpd daemon and the ynp command."""
