"""The options of the daemon and of its sessions."""

from ynpd.server.options.syntax import OptionError, split_items

__all__ = ["OptionError", "split_items"]
