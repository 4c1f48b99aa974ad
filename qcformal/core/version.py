"""The version of the package, and of its file format."""

__version__ = "0.1.0"

FORMAT = 1
