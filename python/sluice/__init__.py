"""Sluice, a GPU trigger for particle physics, with its results as arrays.

>>> result = sluice.run("hlt1_pp", events=100, collections=["long_tracks"])
>>> result["long_tracks"]["qop"]
>>> sluice.clue(points, dc=20, rhoc=25).labels
"""

from importlib.metadata import version

from .clustering import CLUE, Clustering, clue
from .command import catalogue, inspect, scan
from .errors import ConfigurationError, FlaggedEventsWarning, RunError, SluiceWarning
from .jobs import iterate, run
from .results import Report, Result
from .tables import Lists, Table

__version__ = version("sluice")
__all__ = [
    "CLUE",
    "Clustering",
    "ConfigurationError",
    "FlaggedEventsWarning",
    "Lists",
    "Report",
    "Result",
    "RunError",
    "SluiceWarning",
    "Table",
    "catalogue",
    "clue",
    "inspect",
    "iterate",
    "run",
    "scan",
]
