"""Users' files. `table` is the one reader; the other modules say what its columns mean."""
