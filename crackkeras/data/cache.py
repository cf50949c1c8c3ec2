"""The folder for what is downloaded or unpacked."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Where sets are kept: `CRACKKERAS_DATA`, or else `~/.cache/crackkeras`."""
    return Path(os.environ.get("CRACKKERAS_DATA") or Path.home() / ".cache" / "crackkeras")
