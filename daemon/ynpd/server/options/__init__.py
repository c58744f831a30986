"""The options of the daemon and of its sessions."""

from ynpd.server.options.syntax import OptionError

__all__ = ["OptionError"]
