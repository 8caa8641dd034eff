"""From the pulses of the deck gauges to passages: direction, speed, axles and vehicles."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from railapp.analyses.weighing import formation
from railapp.analyses.weighing.pulses import agreed, as_bogies, find_pulses, lulls, pulse_samples, upright
from railapp.analyses.weighing.settings import WeighingSettings
from railapp.analyses.weighing.signals import Event

NO_SPEED = "no speed: it needs two deck gauges further apart than a pulse is wide, or the known axle spacings"
NO_ZERO = "no quiet time for the zero: the record is cut, or a vehicle is slower than the slowest one set"
_DISAGREE = "the deck gauges see different motions: two vehicles at once, a miscount or a wrong gauge position"
_WIDEST_AXLE_M = {"rail": 1.65, "road": 1.2}  # wider pulses merge in the shortest bogies and tandems
_MISPLACED_M = 0.5


@dataclass(frozen=True)
class Travel:
    """How far the first axle has come in its direction of travel, against the time in the event."""

    time: np.ndarray
    distance: np.ndarray

    def at(self, time: np.ndarray) -> np.ndarray:
        return np.interp(time, self.time, self.distance)

    def when(self, distance: np.ndarray) -> np.ndarray:
        return np.interp(distance, self.distance, self.time)

    def speed(self, time: np.ndarray) -> np.ndarray:
        return (self.at(time + 0.05) - self.at(time - 0.05)) / 0.1


@dataclass(frozen=True)
class Passage:
    """A truck or a train. An axle is at direction * (travel - behind) on the bridge."""

    times: np.ndarray  # [axle]: at the first deck gauge listed, from the start of the event
    heights: np.ndarray  # [axle]: of its pulse, averaged over the deck gauges
    behind: np.ndarray  # [axle]; not a number where there is no speed
    travel: Travel | None = None
    direction: int = 0  # 1 towards larger positions
    bogies: bool = False  # a pulse is a bogie or an axle group
    vehicles: tuple[tuple[slice, bool], ...] = ()  # see `formation.wagons`
    problem: str = ""  # why it cannot be weighed
    remark: str = ""


def _travel(times: np.ndarray, reached: np.ndarray, spaced: bool) -> tuple[Travel, float]:
    """A smooth curve on which axle i has `reached[g, i]` at `times[g, i]`, and its largest miss in m.

    Unless the axles are `spaced` already, each has an unknown distance behind the first, which drops out.
    """
    middle, half = (times.max() + times.min()) / 2, np.ptp(times) / 2
    degree = min(2 + int(half / 2.5), 16) if times.size > 5 else 1
    basis = legendre.legvander((times - middle) / half, degree)[..., 1:]
    over = (0, 1) if spaced else 0
    rows, known = (basis - basis.mean(over)).reshape(-1, degree), (reached - reached.mean(over)).ravel()
    ridge = np.diag([0, *[0.05 / (0.2 * half**2)] * (degree - 1)])  # 5 cm of timing against 0.5 m/s2
    terms = np.r_[0, np.linalg.lstsq(np.vstack([rows, ridge]), np.r_[known, np.zeros(degree)])[0]]
    grid = np.linspace(-1, 1, 200)
    distance, ends = legendre.legval(grid, terms), legendre.legval(grid[[0, -1]], legendre.legder(terms))
    travel = Travel(
        middle + half * np.r_[-1e4, grid, 1e4],
        np.r_[distance[0] - 9999 * ends[0], distance, distance[-1] + 9999 * ends[1]],
    )
    shift = (reached[:, 0] - travel.at(times[:, 0])).mean() if not spaced else (reached - travel.at(times)).mean()
    return Travel(travel.time, travel.distance + shift), float(np.abs(rows @ terms[1:] - known).max())


def find_passages(event: Event, settings: WeighingSettings, bogies: bool | None = None) -> list[Passage]:
    """Pulses are taken as bogies if `bogies` says so or, without it, where they are too wide to tell axles apart."""
    deck = settings.having("deck")
    channels = [upright(event.strain[index]) for index in deck]
    samples = float(np.median([pulse_samples(channel, event.rate) for channel in channels]))
    pulses = [find_pulses(c, event.noise[index], samples, event.rate) for c, index in zip(channels, deck, strict=True)]
    places, width = np.array([settings.gauges[index].position_m for index in deck]), samples / event.rate
    finder = _Finder(event, settings, places, [own.smooth for own in pulses], width)
    seen = places[[len(own.times) > 0 for own in pulses]]
    if not (pulses := [own for own in pulses if len(own.times)]):
        return []
    ends, cuts = np.array([own.times[[0, -1]] for own in pulses]), [-np.inf, np.inf]
    if (delay := np.median(np.abs(ends[seen.argmax()] - ends[seen.argmin()]))) >= width:
        speed = np.ptp(seen) / delay
        bogies = bool(speed * width > _WIDEST_AXLE_M[settings.traffic]) if bogies is None else bogies
        if bogies:
            pulses = [as_bogies(own, speed, event.rate, settings) for own in pulses]
        longest = 2 * (settings.parting_m + np.ptp(seen))
        cuts = lulls([own.times for own in pulses], settings.parting_m / speed, longest / speed)
    passages = []
    for first, last in pairwise(cuts):
        found = [own.times[(own.times > first) & (own.times < last)] for own in pulses]
        busy = np.flatnonzero(list(map(len, found)))
        passages += finder.among([found[index] for index in busy], seen[busy], bool(bogies))
    if any(passage.problem == NO_ZERO for passage in passages):  # they all share that zero
        return [replace(passage, problem=NO_ZERO) for passage in passages]
    return passages


@dataclass(frozen=True)
class _Finder:
    event: Event
    settings: WeighingSettings
    places: np.ndarray  # of all deck gauges
    smooth: list[np.ndarray]
    width: float  # of a pulse, in s

    def among(self, found: list[np.ndarray], places: np.ndarray, bogies: bool) -> list[Passage]:
        times, places, remark = agreed(found, places, self.width)
        delays = times[places.argmax()] - times[places.argmin()]
        if np.median(np.abs(delays)) < self.width:  # such pulses overlap, and their delay is not the travel time
            return [self.from_spacings(times, places, 1 if delays.mean() >= 0 else -1)]
        if (delays * delays[0] <= 0).any():
            return [self.lost(times[0], _DISAGREE)]
        speeds = np.ptp(places) / np.abs(delays)
        gaps = np.diff(times.mean(0)) * np.minimum(speeds[1:], speeds[:-1])
        apart = gaps > self.settings.parting_m
        if not self.settings.rail:
            apart |= (gaps > 3) & (np.abs(np.diff(speeds)) > 0.04 * speeds[1:])
        return [
            self.from_gauges(times[:, own], places, int(np.sign(delays[0])), bogies, remark)
            for own in np.split(np.arange(len(delays)), np.flatnonzero(apart) + 1)
        ]

    def lost(self, times: np.ndarray, problem: str) -> Passage:
        unknown = np.full(len(times), np.nan)
        return Passage(times, unknown, unknown, vehicles=((slice(0, len(times)), False),), problem=problem)

    def from_gauges(self, times: np.ndarray, places: np.ndarray, direction: int, bogies: bool, remark: str) -> Passage:
        reached = np.broadcast_to(direction * places[:, None], times.shape)
        travel, miss = _travel(times, reached, spaced=False)
        if miss > _MISPLACED_M * (1 + bogies) or (np.diff(travel.distance) <= 0).any():
            return self.lost(times[0], _DISAGREE)
        behind = (travel.at(times) - reached).mean(0)
        return self._passage(travel, behind, direction, bogies, remark)

    def from_spacings(self, times: np.ndarray, places: np.ndarray, direction: int) -> Passage:
        """The pulses must match the known axles, or their bogies, from either end."""
        known = np.cumsum([0, *self.settings.known_spacings_m])
        centres = np.array([known[own].mean() for own in formation.groups(known, formation.BOGIE_M)])
        count, fits = times.shape[1], []
        marks = known if count == len(known) else centres
        if count == len(marks) > 1:
            for behind in (marks - marks[0], marks[-1] - marks[::-1]):
                travel, miss = _travel(times.mean(0)[None], (behind + direction * places.mean())[None], spaced=True)
                fits.append((miss, travel, behind))
        if not fits:
            return self.lost(times[0], NO_SPEED)
        miss, travel, behind = min(fits, key=lambda fit: fit[0])
        if miss > _MISPLACED_M + 0.01 * behind[-1] or (np.diff(travel.distance) <= 0).any():
            return self.lost(times[0], "no speed: the pulses do not match the known axle spacings")
        return self._passage(travel, behind, direction, marks is centres, "speed from the known spacings")

    def _passage(self, travel: Travel, behind: np.ndarray, direction: int, bogies: bool, remark: str) -> Passage:
        """Apply the user's corrections, and part the axles into vehicles."""
        settings, first, problem = self.settings, direction * self.places[0], ""
        added, removed = (
            travel.at(np.array(times) - self.event.start_s) - first
            for times in (settings.added_axles_s, settings.removed_axles_s)
        )
        before = behind
        for place in removed:
            if len(behind) > 1 and np.abs(behind - place).min() < _MISPLACED_M:
                behind = np.delete(behind, np.abs(behind - place).argmin())
        for place in added[
            (added > before[0] - settings.parting_m / 2) & (added < before[-1] + settings.parting_m / 2)
        ]:
            if np.abs(behind - place).min() > 0.2:
                behind = np.sort(np.r_[behind, place])
        if behind is not before:
            remark = "axles corrected by the user"
        travel, behind = Travel(travel.time, travel.distance - behind[0]), behind - behind[0]
        times = travel.when(behind + direction * self.places[:, None])
        samples = np.arange(len(self.smooth[0])) / self.event.rate
        heights = np.mean(
            [np.interp(at, samples, smooth) for at, smooth in zip(times, self.smooth, strict=True)], axis=0
        )
        ends = direction * (settings.span_start_m + np.array([0, settings.span_m]))
        entry, leave = travel.when(np.array([ends.min(), ends.max() + behind[-1]]))
        if entry < 0.25 or leave > samples[-1] - 0.25:
            problem = NO_ZERO
        elif not settings.rail and behind[-1] > settings.longest_truck_m:
            problem = "longer than the longest truck: it may be two"
        elif len(behind) < 2:
            problem = "a lone pulse is no vehicle"
        vehicles = formation.wagons(behind, bogies) if settings.rail else [(slice(0, len(behind)), True)]
        problem = self.event.problem or problem
        return Passage(times[0], heights, behind, travel, direction, bogies, tuple(vehicles), problem, remark)
