"""What goes wrong, with the command line's messages."""

from .native.core import ConfigurationError as ConfigurationError

ConfigurationError.__module__ = "sluice"
ConfigurationError.__doc__ = "A wrong option, sequence, geometry or array. The command would exit with 2."


class RunError(RuntimeError):
    """A job that failed after it had started."""


class SluiceWarning(UserWarning):
    """Damaged input, an alarm or a likely mistake."""


class FlaggedEventsWarning(SluiceWarning):
    """Some events were not reconstructed. The table `flagged` says why."""
