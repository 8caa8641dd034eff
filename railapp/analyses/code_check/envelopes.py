"""The sweep over trains, speeds, decks and masses, which refines its own speeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from railapp.analyses.code_check import rules
from railapp.analyses.code_check.decks import Case, Checked
from railapp.analyses.code_check.settings import CodeCheckSettings
from railapp.errors import InputError
from railapp.mechanics.influence import EFFECTS, Rows
from railapp.model import Sensor, Train
from railapp.results import Progress

MAX_RUNS = 200_000  # trains times speeds
MAX_WORK = 1e12  # about five minutes on two cores
# The largest size of each effect; deflection over span; and the share of a bearing's dead load that is lifted off.
MEASURES = (*EFFECTS, "sag", "uplift")
_READS = {"sag": "displacement", "uplift": "reaction"}
_CLOSE = 1e-3  # a peak is refined while it could still rise by this share


class Governing(NamedTuple):
    value: float
    train: Train
    speed_kmh: float
    deck: Checked
    case: Case
    position_m: float  # within the deck
    point: str  # the name of an imported output point
    backwards: bool

    @property
    def text(self) -> str:
        mass = "" if self.case.mass == "given" else f", {self.case.mass} mass"
        place = self.point or f"{self.deck.starts[0] + self.position_m:.4g} m"
        return (
            f"{self.train.name} at {self.speed_kmh:.1f} km/h, at {place}{mass}{', from the far end' * self.backwards}"
        )


@dataclass
class Along:
    """The extremes at each place, with the train, speed and run of the larger, and whether it ran mirrored."""

    extremes: np.ndarray  # [2, row]
    source: np.ndarray  # [4, row]

    def take(self, extremes: np.ndarray, source: np.ndarray) -> None:
        larger = np.abs(extremes).max(0) >= np.abs(self.extremes).max(0)
        self.source[:, larger] = source[:, larger]
        self.extremes = np.array([np.minimum(self.extremes[0], extremes[0]), np.maximum(self.extremes[1], extremes[1])])

    def take_mirrored(self, effect: str, extremes: np.ndarray, source: np.ndarray) -> None:
        """The same trains from the far end of a symmetric deck."""
        signed = -extremes[::-1] if effect in ("shear", "rotation") else extremes
        self.take(signed[:, ::-1], np.vstack([source[:3, ::-1], np.ones(source.shape[1])]))


def rows_of(case: Case, measure: str) -> Rows:
    return case.influence.effects[_READS.get(measure, measure)]


class Envelopes:
    """`peaks[train, speed]` holds the `MEASURES`, then the sensors. Speeds above `top_kmh` govern nothing."""

    def __init__(
        self,
        settings: CodeCheckSettings,
        decks: list[Checked],
        trains: Sequence[Train],
        sensors: Sequence[Sensor],
        top_kmh: float = np.inf,
    ) -> None:
        from railapp.mechanics.simulator import spread_out

        self.trains, self.top_kmh = trains, top_kmh
        self._axles = [spread_out(*train.axles()) if settings.load_spreading else train.axles() for train in trains]
        self.runs = [
            _Run(settings, deck, case, sensors, backwards)
            for deck in decks
            for case in deck.cases
            for backwards in (False, True)[: 1 if deck.symmetric else 2]
        ]
        self.speeds = np.zeros(0)
        self.peaks = np.zeros((len(trains), 0, len(MEASURES) + len(sensors)), np.float32)
        self._sources = np.zeros((2, len(trains), 0, len(MEASURES)), np.int32)  # the run, and its row
        self.along = {
            id(deck): {
                name: Along(np.zeros((2, len(rows.position))), np.zeros((4, len(rows.position))))
                for name, rows in deck.influence.effects.items()
            }
            for deck in decks
        }

    def add(self, speeds_kmh: np.ndarray, progress: Progress) -> None:
        """Run every train at these speeds too."""
        from railapp.mechanics.sweep import blocks, side_by_side

        speeds = np.setdiff1d(speeds_kmh, self.speeds)
        if not len(speeds):
            return
        jobs = [(index, block) for index in range(len(self.runs)) for block in blocks(len(speeds))]
        longest = max(self._axles, key=lambda axles: axles[0][-1])
        work = len(self._axles) * sum(
            self.runs[index].sweep.work(longest, speeds[block] / 3.6) for index, block in jobs
        )
        if work > MAX_WORK:
            raise InputError(
                f"speeds_kmh: the sweep is {work / MAX_WORK:.2g} times the size limit: raise its first speed, "
                "or use fewer trains or modes"
            )
        peaks = np.full((len(self.trains), len(speeds), self.peaks.shape[2]), -np.inf, np.float32)
        sources = np.zeros((2, len(self.trains), len(speeds), len(MEASURES)), np.int32)
        tasks = [partial(self.runs[n].measure, self._axles, speeds[block], self.top_kmh, progress) for n, block in jobs]
        for (index, block), (found, rows, along) in zip(jobs, side_by_side(tasks, progress, "Sweeping"), strict=True):
            run, measures = self.runs[index], slice(len(MEASURES))
            larger = found[..., measures] > peaks[:, block, measures]
            sources[0, :, block][larger], sources[1, :, block][larger] = index, rows[larger]
            peaks[:, block, run.columns] = np.maximum(peaks[:, block, run.columns], found)
            if along:
                along.source[2] = index
                for name, kept in self.along[id(run.deck)].items():
                    part = along.extremes[:, run.rows[name]], along.source[:, run.rows[name]]
                    if run.deck.symmetric:
                        kept.take_mirrored(name, *part)
                    kept.take(*part)
        order = np.argsort(np.r_[self.speeds, speeds])
        self.speeds = np.r_[self.speeds, speeds][order]
        self.peaks = np.concatenate([self.peaks, peaks], 1)[:, order]
        self._sources = np.concatenate([self._sources, sources], 2)[:, :, order]

    def of(self, measure: str) -> np.ndarray:
        """[train, speed]"""
        return self.peaks[..., MEASURES.index(measure)].astype(float)

    def at(self, measure: str, train: int, speed: int) -> Governing:
        column = MEASURES.index(measure)
        index, row = self._sources[:, train, speed, column]
        run, value = self.runs[index], float(self.peaks[train, speed, column])
        rows = rows_of(run.case, measure)
        place = float(rows.position[row]), rows.names[row]
        return Governing(
            value, self.trains[train], float(self.speeds[speed]), run.deck, run.case, *place, run.backwards
        )

    def positions(self, measure: str, trains: np.ndarray) -> list[float]:
        """Where on the bridge a measure is largest, for one train at each speed."""
        places = [(run.deck.starts[0] + rows_of(run.case, measure).position).tolist() for run in self.runs]
        sources = self._sources[:, trains, np.arange(len(trains)), MEASURES.index(measure)]
        return [places[index][row] for index, row in sources.T.tolist()]

    def worst(self, measure: str) -> Governing:
        values = self.of(measure)[:, self.speeds <= self.top_kmh]
        return self.at(measure, *divmod(int(values.argmax()), values.shape[1]))

    def first_failure(self, limits: dict[str, float]) -> int:
        """The index of the first speed over any of `limits`; the count of speeds if there is none."""
        over = [self.of(name).max(0) > limit for name, limit in limits.items()]
        return int(np.argmax(np.r_[np.any([np.zeros(len(self.speeds), bool), *over], 0), True]))

    def sweep(self, listed_kmh: np.ndarray, limits: dict[str, float], progress: Progress) -> None:
        """Run speeds closer than any resonance is wide, then close in on the peaks and on the first failure."""
        inside = [self.top_kmh] if listed_kmh[0] < self.top_kmh < listed_kmh[-1] else []
        speeds = _filled(np.union1d(listed_kmh, inside), self._finest_step(listed_kmh[0] / 3.6))
        check_size(len(self.trains) * len(speeds))
        self.add(speeds, progress.part(0, 0.8))
        for start in (0.8, 0.87):
            self.add(self._between(self._doubtful(limits), 4), progress.part(start, start + 0.07))
        if 0 < (failure := self.first_failure(limits)) < len(self.speeds):
            self.add(self._between(np.array([failure - 1]), 16), progress.part(0.94, 1))

    def _finest_step(self, lowest: float) -> float:
        """A resonance is as wide as the damping makes it, or as the train's few cycles do, in relative speed."""
        longest = max(axles[0][-1] for axles in self._axles)
        widths = [
            np.maximum(case.influence.deck.damping, lowest / (2 * case.hz * (longest + case.influence.length))).min()
            for case in (run.case for run in self.runs)
        ]
        return float(np.clip(0.6 * min(widths), 2e-4, 0.01))

    def _doubtful(self, limits: dict[str, float]) -> np.ndarray:
        """The intervals beside each peak that could hide a new maximum, or an earlier failure."""
        checked = self.speeds <= self.top_kmh
        passing = np.arange(len(self.speeds)) < self.first_failure(limits)
        wanted = np.zeros(len(self.speeds), bool)
        for name in MEASURES if len(self.speeds) > 1 else ():
            if np.isfinite(values := self.of(name)).all():
                padded = np.pad(values, ((0, 0), (1, 1)), "reflect")
                sides = np.array([padded[:, :-2], padded[:, 2:]])
                possible = np.where(values >= sides.max(0), values + (values - sides.min(0)) / 2, 0).max(0)
                wanted |= checked & (possible > values[:, checked].max() * (1 + _CLOSE) + 1e-12)
                wanted |= passing & (possible > limits.get(name, np.inf))
        return np.flatnonzero(wanted[:-1] | wanted[1:])

    def _between(self, intervals: np.ndarray, parts: int) -> np.ndarray:
        return np.linspace(self.speeds[intervals], self.speeds[intervals + 1], parts + 1)[1:-1].ravel()


def check_size(runs: float) -> None:
    if runs > MAX_RUNS:
        raise InputError(
            f"speeds_kmh: the sweep has {runs:,.0f} runs, over the limit of {MAX_RUNS:,}: "
            "use a larger step, a narrower range or fewer trains"
        )


def _filled(speeds: np.ndarray, step: float) -> np.ndarray:
    """With more between them, at most the share `step` apart."""
    places = np.r_[0, np.cumsum(np.ceil(np.diff(np.log(speeds)) / step))]
    between = np.setdiff1d(np.arange(places[-1]), places)
    return np.r_[speeds, np.exp(np.interp(between, places, np.log(speeds)))]


class _Run:
    """One case as a `Sweep`, and how its rows become measures."""

    def __init__(
        self, settings: CodeCheckSettings, deck: Checked, case: Case, sensors: Sequence[Sensor], backwards: bool
    ) -> None:
        from railapp.mechanics.sweep import Sweep

        self.deck, self.case, self.backwards, self._settings = deck, case, backwards, settings
        watched: dict[str | int, Rows] = dict(zip(deck.sensors, case.influence.sensors, strict=True))
        watched.update(case.influence.effects.items())
        shaking: list[str | int] = ["acceleration", *(n for n in deck.sensors if sensors[n].quantity == "acceleration")]
        others = [key for key in watched if key not in shaking]
        groups = ([watched[key] for key in keys] for keys in (shaking, others))
        self.sweep = Sweep(case.influence, next(groups), next(groups), settings.static_correction, backwards)
        self.rows: dict[str | int, slice] = {}
        first = 0
        for key in (*shaking, *others):
            self.rows[key] = slice(first, first := first + len(watched[key].position))
        self.columns = [*range(len(MEASURES)), *(len(MEASURES) + n for n in deck.sensors)]
        self.dead = np.maximum(case.influence.dead_reactions(), 1.0) if "reaction" in self.rows else None

    def factor(self, speeds: np.ndarray) -> np.ndarray:
        if not self._settings.track_defects:
            return np.ones(len(speeds))
        return rules.defect_factor(
            self.deck.length_phi, self.case.hz[0], speeds, self._settings.maintenance == "careful"
        )

    def measure(
        self, axles: list[tuple[np.ndarray, np.ndarray]], speeds_kmh: np.ndarray, top_kmh: float, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray, Along | None]:
        """The values of `columns` and the rows of the measures, by train and speed; and the extremes of each row."""
        speeds = speeds_kmh / 3.6
        extremes = self.sweep.run(axles, speeds, progress) * self.factor(speeds)[:, None]
        size = np.maximum(-extremes[0], extremes[1])
        measured = {name: size[..., self.rows[name]] for name in self.case.influence.effects}
        measured["sag"] = measured["displacement"] / rows_of(self.case, "sag").span_m
        if self.dead is not None:
            measured["uplift"] = np.abs(extremes[0][..., self.rows["reaction"]]) / self.dead
        found = np.full((*size.shape[:2], len(self.columns)), -np.inf)
        rows = np.zeros((*size.shape[:2], len(MEASURES)), np.int32)
        for name, values in measured.items():
            found[..., MEASURES.index(name)], rows[..., MEASURES.index(name)] = values.max(2), values.argmax(2)
        if not self.backwards:  # sensors see the direction of travel, as in a crossing
            found[..., len(MEASURES) :] = size[..., [self.rows[n].start for n in self.deck.sensors]]
        count = int((speeds_kmh <= top_kmh).sum())
        if not count:
            return found, rows, None
        train, speed = np.divmod(size[:, :count].reshape(-1, size.shape[2]).argmax(0), count)
        bounds = np.array([extremes[0, :, :count].min((0, 1)), extremes[1, :, :count].max((0, 1))])
        return found, rows, Along(bounds, np.array([train, speeds_kmh[speed], 0 * train, 0 * train]))
