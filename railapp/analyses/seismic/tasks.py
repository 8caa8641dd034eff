"""The three prediction tasks and their baselines, learned on whole events and run on the test events."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from railapp.analyses.seismic.events import Data, Event
from railapp.analyses.seismic.settings import SeismicSettings
from railapp.learning.forecasting import AHEAD, Forecaster, windows
from railapp.learning.ground_response import ResponseModel, linear_filter
from railapp.learning.virtual_sensors import VirtualSensors
from railapp.model.viaduct import GRID
from railapp.results import Progress

DEFAULT = "default"
RANGE_FACTOR = 1.5  # ground motion this many times the strongest that was learned is beyond the models' range
PAPER_POINTS = ("rail_1", "rail_7", "slab_4", "base_4", "girder_1", "girder_7")
Predictions = dict[str, list[np.ndarray]]  # by method: one array for each test event


@dataclass(frozen=True)
class Learned:
    response: Predictions  # [sample, channel]
    virtual: Predictions
    forecast: Predictions  # [origin, point, sample ahead]
    futures: list[np.ndarray]  # what the forecasts aim at
    points: list[int]  # the channels that are plotted and forecast
    strengths: np.ndarray  # of each test event's ground motion, over the strongest learned
    oscillator_hz: float


def _sizes(signals: list[np.ndarray]) -> np.ndarray:
    sizes = np.mean([np.sqrt(np.mean(one**2, axis=0)) for one in signals], axis=0)
    return np.where(sizes > 1e-9 * sizes.max(initial=0), sizes, 1.0)


def _best_copy(sources: list[np.ndarray], targets: list[np.ndarray], barred: np.ndarray) -> np.ndarray:
    """[source, target]: each target as a multiple of the one source that fits it best."""
    x, y = np.vstack(sources), np.vstack(targets)
    products, powers = x.T @ y, np.sum(x**2, axis=0)[:, None] + 1e-300
    fit = np.where(barred, -1, products**2 / powers)
    return np.where(np.arange(len(fit))[:, None] == fit.argmax(0), products / powers, 0)


def _by_point(methods: list[Callable[[np.ndarray], np.ndarray]]) -> Callable[[np.ndarray], np.ndarray]:
    """Windows come origin by origin, and each point has its own method."""
    count = len(methods)
    return lambda past: np.stack([method(past[at::count]) for at, method in enumerate(methods)], 1)


def learn(settings: SeismicSettings, data: Data, progress: Progress) -> Learned:
    training, validation, test = splits = [data.used_for(use) for use in ("training", "validation", "test")]
    known, count, grounds = training + validation, len(data.channels), training[0].ground.shape[1]
    ground_size, size = _sizes([e.ground for e in training]), _sizes([e.response for e in training])
    input_size = np.r_[ground_size, _sizes([e.loading for e in training])]
    quick = progress.part(0, 0.1 if settings.paper_networks else 1)

    def inputs(event: Event) -> np.ndarray:
        return np.hstack([event.ground, event.loading]) / input_size

    def sensors(event: Event) -> np.ndarray:
        return np.hstack([event.response / size, event.ground / ground_size])

    def strength(event: Event) -> float:
        return float(np.linalg.norm(event.ground / ground_size, axis=1).max())

    strengths = np.array([strength(e) for e in test]) / max(map(strength, known))
    targets, zero = [e.response for e in known], [np.zeros(e.response.shape) for e in test]
    pairs = [[(inputs(e), e.response / size) for e in events] for events in splits[:2]]
    model = ResponseModel(pairs[0], pairs[1], data.step, quick.part(0, 0.5))
    plain = linear_filter(pairs[0], pairs[1], data.step, quick.part(0.5, 0.6))
    copy = _best_copy([e.ground for e in known], targets, np.zeros((grounds, count), bool))
    response = {
        DEFAULT: [model.predict(inputs(e)) * size for e in test],
        "linear": [plain.predict(inputs(e)) * size for e in test],
        "persistence": [e.ground @ copy for e in test],
        "zero": zero,
    }

    seen, virtual = [[sensors(e) for e in events] for events in splits[:2]], Predictions()
    for name, part in ((DEFAULT, quick.part(0.6, 0.85)), ("linear", quick.silent())):
        rebuilder = VirtualSensors(seen[0], seen[1], list(range(count)), part, static=name != DEFAULT)
        ways = [rebuilder.from_nearest if one > RANGE_FACTOR else rebuilder.predict for one in strengths]
        virtual[name] = [way(sensors(e)) * size for way, e in zip(ways, test, strict=True)]
    copy = _best_copy(seen[0] + seen[1], targets, np.eye(count + grounds, count, dtype=bool))
    virtual |= {"persistence": [np.nan_to_num(sensors(e)) @ copy for e in test], "zero": zero}

    points = np.unique(np.linspace(0, count - 1, 6).round().astype(int)).tolist()
    if set(GRID) <= set(data.channels):
        points = [data.channels.index(name) for name in PAPER_POINTS]
    pasts = [[y[:, points] for _, y in events] for events in pairs]
    forecasters = []
    for at in range(len(points)):
        quick.step(0.85 + 0.15 * at / len(points), "Learning to forecast")
        forecasters.append(Forecaster([y[:, [at]] for y in pasts[0]], [y[:, [at]] for y in pasts[1]], quick))
    methods = {DEFAULT: _by_point([one.predict for one in forecasters])}
    if settings.paper_networks:
        from railapp.learning.forecast_networks import NETWORKS, NetworkForecaster

        for number, name in enumerate(NETWORKS):
            part = progress.part(0.1 + 0.3 * number, 0.4 + 0.3 * number)
            methods[name] = NetworkForecaster(name, pasts[0], pasts[1], settings.epochs, settings.seed, part).predict
    methods["linear"] = _by_point([one.linear for one in forecasters])
    methods["persistence"] = lambda past: np.repeat(past[:, -1:], AHEAD, 1)
    methods["zero"] = lambda past: np.zeros((len(past), AHEAD))
    forecast, futures = {name: list[np.ndarray]() for name in methods}, []
    for event in test:
        progress.check()
        past, future = windows((event.response / size)[:, points])
        shape, scale = (-1, len(points), AHEAD), size[points, None]
        futures.append(future.reshape(shape) * scale)
        for name, method in methods.items():
            forecast[name].append(method(np.nan_to_num(past)).reshape(shape) * scale)
    return Learned(response, virtual, forecast, futures, points, strengths, float(model.law[0]))
