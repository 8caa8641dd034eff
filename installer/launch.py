"""The entry point of the frozen programs."""

import os
import sys

if __name__ == "__main__":
    # A windowed program on Windows has no streams, and libraries write to them without looking.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115

    from railapp.cli import main

    sys.exit(main())
