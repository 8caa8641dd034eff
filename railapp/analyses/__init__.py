"""Each analysis is a function from its settings, a `Progress` and the data it declares, to a `Result`.

The window imports these modules as it starts, so they import numba, scipy and torch inside their functions.
"""
