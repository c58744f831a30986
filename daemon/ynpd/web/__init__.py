"""The web page of `ynp ui`, and the server that stands between it and a daemon."""
