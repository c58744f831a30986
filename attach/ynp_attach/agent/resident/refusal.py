"""How the resident Python says no."""


class Refusal(Exception):
    """Its arguments are a cause and a remedy, for the user."""
