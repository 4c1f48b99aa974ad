"""`python -m checker FILE`, or `python checker FILE`."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    folder = Path(__file__).resolve().parent
    if not __package__:  # Run as a folder: make it importable as a package.
        sys.path.insert(0, str(folder.parent))
    sys.exit(importlib.import_module(".command", __package__ or folder.name).main())
