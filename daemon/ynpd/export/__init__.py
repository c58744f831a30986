"""Other tools' formats, as pure functions of a profile."""
