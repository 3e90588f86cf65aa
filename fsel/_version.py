"""The package version. A build derives it from the git commit and writes it to `_build_version.py`."""

try:
    from fsel._build_version import __version__ as _version
except ImportError:  # a source tree that was never installed
    _version = "0.2.0+unknown"

__version__: str = _version
