"""What the engineer describes: bridge, track, trains and sensors, as frozen models in SI units."""

from railapp.model.bridge import Bridge
from railapp.model.sensor import Sensor
from railapp.model.track import Track
from railapp.model.train import Car, Suspension, Train

__all__ = ["Bridge", "Car", "Sensor", "Suspension", "Track", "Train"]
