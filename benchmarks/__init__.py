"""Speed and memory. Run `python -m benchmarks.NAME` on an idle computer; docs/performance.md has the figures."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
