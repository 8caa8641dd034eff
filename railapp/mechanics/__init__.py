"""Beams, modes, vehicles and time stepping. Up is positive; x runs along the track from the first support."""
