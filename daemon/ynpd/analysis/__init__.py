"""Views, as pure functions of a profile."""
