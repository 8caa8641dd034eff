"""Measured passages as the data that a surrogate learns from."""

from collections.abc import Mapping, Sequence

import numpy as np

from railapp.analyses.surrogate.dataset import Plan, Run
from railapp.analyses.surrogate.pairing import outputs_of, pair_passages
from railapp.analyses.surrogate.settings import SurrogateSettings
from railapp.errors import InputError
from railapp.model import Bridge, Train
from railapp.results import Progress, Table

FEWEST_TO_HOLD_OUT = 4


class Measured:
    def __init__(
        self,
        settings: SurrogateSettings,
        bridge: Bridge | None,
        records: Mapping[str, Table],
        trains: Sequence[Train],
        progress: Progress,
    ) -> None:
        self.spans_m = settings.spans_m or (bridge.spans_m if bridge else ())
        if not self.spans_m:
            raise InputError("spans_m: give the spans, or describe the bridge")
        self.outputs, self.estimated = outputs_of(records, settings.channels), settings.pairing != "whole-records"
        self.found = pair_passages(
            records,
            self.outputs,
            trains,
            settings.speeds_kmh or (),
            settings.pairing,
            settings.pause_s,
            self.spans_m,
            progress,
        )
        self._samples = {id(one.run): one.samples for one in self.found if one.run}
        for index, output in enumerate(self.outputs):
            if not any(np.ptp(samples[:, index]) for samples in self._samples.values()):
                raise InputError(f'channels: "{output.name}" never changes, so leave it out')
        self.plan = self._plan(settings.held_out)

    def _plan(self, most: int) -> Plan:
        """A sixth for validation and a sixth for testing, evenly among the speeds but for the extremes."""
        runs = sorted((one.run for one in self.found if one.run), key=lambda run: run.speed_kmh)
        count = min(max(len(runs) // 6, 1), most) if len(runs) >= FEWEST_TO_HOLD_OUT else 0
        held = (np.arange(1, 2 * count + 1) * (len(runs) - 1) / (2 * count + 1)).round().astype(int).tolist()
        training = [run for index, run in enumerate(runs) if index not in held]
        return Plan(training, [runs[index] for index in held[::2]], [runs[index] for index in held[1::2]])

    def responses(self, runs: Sequence[Run], progress: Progress) -> list[np.ndarray]:
        return [self._samples[id(run)] for run in runs]

    def description(self) -> str:
        timing = (
            "Passages are the stretches that rise far above a record's noise, less the resting level before them. "
            "Train, speed and time of entry come from fitting an influence line to the static response; the speed is "
            "taken as constant. For a held-out passage, speed and entry are fitted to the prediction as well."
            if self.estimated
            else "Each record is one passage, with time zero as its first axle enters."
        )
        return f"The data is recorded: {', '.join(output.name for output in self.outputs)}. {timing}"
