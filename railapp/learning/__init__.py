"""Training that every network shares. Apart from `metrics` and `scaling`, these modules load torch."""
