"""A study: every input of a project, and the one table of analyses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from railapp import __version__
from railapp.analyses import (
    accuracy,
    code_check,
    comparison,
    crash,
    crossing,
    monitoring,
    prediction,
    seismic,
    surrogate,
    temperature,
    tuning,
    weighing,
)
from railapp.analyses.accuracy import AccuracySettings
from railapp.analyses.code_check import CodeCheckSettings
from railapp.analyses.comparison import ComparisonSettings
from railapp.analyses.crash import CrashSettings, collision
from railapp.analyses.crash.collision import CollisionSettings
from railapp.analyses.crossing import CrossingSettings
from railapp.analyses.monitoring import MonitoringSettings
from railapp.analyses.prediction import PredictionSettings
from railapp.analyses.seismic import SeismicSettings
from railapp.analyses.surrogate import SurrogateSettings
from railapp.analyses.temperature import TemperatureSettings
from railapp.analyses.tuning import TuningSettings
from railapp.analyses.weighing import WeighingSettings
from railapp.errors import InputError, located, suggestion
from railapp.learning.fallback import with_cpu_fallback
from railapp.model import Bridge, Sensor, Track, Train, library
from railapp.model.fields import Spec, Text, about, fingerprint, plain
from railapp.results import Progress, Result, Table
from railapp.study.records import named
from railapp.study.tables import imported

MAX_SENSORS = 500


@dataclass(frozen=True)
class Analysis:
    title: str
    verb: str  # on the button that runs it
    purpose: str
    run: Callable[..., Result]
    reads: tuple[str, ...]  # the inputs it is given besides its settings; see `Study.inputs`
    needs: tuple[str, ...] = ()  # the earlier analyses whose results it is given
    loads: tuple[str, ...] = ()  # large libraries that the window maps ahead of the import
    optional: tuple[str, ...] = ()  # inputs that it is given where the study has them


_MODEL = ("bridge", "track", "profile")
ANALYSES: dict[str, Analysis] = {  # in the order they run; each has a field of the same name in Study
    "crossing": Analysis(
        "Crossing",
        "Simulate",
        "One train crosses the bridge once.",
        crossing.run,
        (*_MODEL, "sensors", "train"),
    ),
    "code_check": Analysis(
        "Code check",
        "Check",
        "Every train at every speed, to EN 1991-2 and EN 1990.",
        code_check.run,
        ("bridge", "track_type", "sensors", "trains"),
    ),
    "tuning": Analysis(
        "Tuning",
        "Fit",
        "The bridge is fitted to measured frequencies or a free decay.",
        tuning.run,
        ("bridge",),
    ),
    "surrogate": Analysis(
        "Surrogate",
        "Train",
        "A network learns the response from simulated or measured passages.",
        surrogate.run,
        ("track", "profile", "trains"),
        optional=("bridge", "measurements"),
        loads=("torch",),
    ),
    "prediction": Analysis(
        "Prediction",
        "Predict",
        "The surrogate predicts a new train and speed.",
        prediction.run,
        ("track", "profile", "train"),
        optional=("bridge", "channel_sensors"),
        needs=("surrogate",),
        loads=("torch",),
    ),
    "monitoring": Analysis(
        "Monitoring",
        "Monitor",
        "New passages are compared with the surrogate, to flag a loss of stiffness.",
        monitoring.run,
        ("track", "profile", "trains"),
        optional=("bridge", "measurements"),
        needs=("surrogate",),
        loads=("torch",),
    ),
    "comparison": Analysis(
        "Comparison",
        "Compare",
        "An analysis runs for several variants of its settings.",
        comparison.run,
        ("compared",),
        loads=("torch",),
    ),
    "weighing": Analysis(
        "Weighing",
        "Weigh",
        "The bridge weighs the trains or trucks that cross it.",
        weighing.run,
        ("measurements", "site"),
        loads=("torch",),
    ),
    "accuracy": Analysis(
        "Accuracy",
        "Assess",
        "The accuracy class of any weighing system.",
        accuracy.run,
        (),
    ),
    "seismic": Analysis(
        "Seismic",
        "Learn",
        "The response to earthquakes is learned from simulated or measured events.",
        seismic.run,
        ("motions", "measurements"),
        loads=("torch",),
    ),
    "temperature": Analysis(
        "Temperature",
        "Predict",
        "Slab-track temperatures and gradients from the weather.",
        temperature.run,
        (),
        optional=("measurements",),
    ),
    "crash": Analysis(
        "Crash",
        "Predict",
        "A few runs of an energy absorber predict another speed.",
        crash.run,
        ("impacts",),
        loads=("torch",),
    ),
    "collision": Analysis(
        "Collision",
        "Collide",
        "The learned absorber in a collision of trains.",
        collision.run,
        (),
        needs=("crash",),
    ),
}


class TitleBlock(Spec):
    """The head of the report. No result depends on it."""

    title: Annotated[Text, about("Title")] = ""
    client: Annotated[Text, about("Client")] = ""
    reference: Annotated[Text, about("Reference")] = ""
    revision: Annotated[Text, about("Revision")] = ""
    prepared_by: Annotated[Text, about("Prepared by")] = ""
    checked_by: Annotated[Text, about("Checked by")] = ""


class Study(Spec):
    project: Annotated[TitleBlock, about("Project")] = TitleBlock()
    bridge: Annotated[Bridge | None, about("Bridge")] = None
    track: Annotated[Track, about("Track")] = Track()
    trains: Annotated[tuple[Train, ...], Field(max_length=500), about("Trains")] = ()
    sensors: Annotated[tuple[Sensor, ...], Field(max_length=MAX_SENSORS), about("Sensors")] = ()
    crossing: Annotated[CrossingSettings | None, about("Crossing")] = None
    code_check: Annotated[CodeCheckSettings | None, about("Code check")] = None
    tuning: Annotated[TuningSettings | None, about("Tuning")] = None
    surrogate: Annotated[SurrogateSettings | None, about("Surrogate")] = None
    prediction: Annotated[PredictionSettings | None, about("Prediction")] = None
    monitoring: Annotated[MonitoringSettings | None, about("Monitoring")] = None
    comparison: Annotated[ComparisonSettings | None, about("Comparison")] = None
    weighing: Annotated[WeighingSettings | None, about("Weighing")] = None
    accuracy: Annotated[AccuracySettings | None, about("Accuracy")] = None
    seismic: Annotated[SeismicSettings | None, about("Seismic")] = None
    temperature: Annotated[TemperatureSettings | None, about("Temperature")] = None
    crash: Annotated[CrashSettings | None, about("Crash")] = None
    collision: Annotated[CollisionSettings | None, about("Collision")] = None
    records: dict[str, Table] = {}  # imported data, by the name that settings refer to

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for kind in ("trains", "sensors"):
            seen = set()
            for item in getattr(self, kind):
                if item.name.casefold() in seen:
                    raise ValueError(f'two {kind} are named "{item.name}"')
                seen.add(item.name.casefold())
        if self.track.profile is not None and self.track.profile not in self.records:
            raise ValueError(f'track.profile: "{self.track.profile}" has not been imported')
        return self

    @property
    def analyses(self) -> list[str]:
        """The analyses that this study sets up."""
        return [name for name in ANALYSES if getattr(self, name) is not None]

    def train(self, name: str) -> Train:
        """One of the study's own trains, or else one from the library."""
        own = {train.name.casefold(): train for train in self.trains}
        if found := own.get(name.casefold()) or library.find(name):
            return found
        raise InputError(f'there is no train "{name}"{suggestion(name, self.train_names)}')

    @property
    def train_names(self) -> list[str]:
        return list(dict.fromkeys([*(train.name for train in self.trains), *library.names()]))

    def inputs(self, analysis: str) -> dict[str, Any]:
        """All that an analysis depends on, other than earlier results."""
        settings = getattr(self, analysis)
        if settings is None:
            raise InputError(f"the study has no [{analysis}] section")
        derived: dict[str, Callable[[], object]] = {
            "profile": lambda: self.records.get(self.track.profile or ""),
            "impacts": lambda: crash.records_of(settings, self.records),
            "motions": lambda: seismic.motions_of(settings, self.records),
            "track_type": lambda: self.track.type,
            "site": lambda: None if settings.records else (self.bridge, self.track, derived["profile"]()),
            "train": lambda: self.train(settings.train),
            "trains": lambda: tuple(map(self.train, library.expanded(settings.trains))),
            "measurements": lambda: named(settings, self.records),
            "channel_sensors": lambda: self.sensors if self.surrogate and self.surrogate.records else (),
            "compared": lambda: self.changed(**{settings.analysis: getattr(self, settings.analysis) or {}}).inputs(
                settings.analysis
            ),
        }
        found = {"settings": settings} | imported(analysis, settings, self.records)
        for name in ANALYSES[analysis].reads:
            found[name] = derived[name]() if name in derived else getattr(self, name)
            if found[name] is None and name not in derived:
                raise InputError(f"the study has no [{name}] section")
        for name in ANALYSES[analysis].optional:
            if value := derived[name]() if name in derived else getattr(self, name):
                found[name] = value
        return found

    def fingerprint(self, analysis: str) -> str:
        """Changes whenever an input of the analysis, or of one that it needs, changes."""
        return fingerprint([self.inputs(analysis), [self.fingerprint(name) for name in ANALYSES[analysis].needs]])

    def resume_key(self, analysis: str) -> str:
        """Marks a checkpoint. A job may go on with another number of epochs, or on another device."""
        inputs = plain(self.inputs(analysis), defaults=False)
        inputs["settings"] = {
            key: value for key, value in inputs["settings"].items() if key not in ("epochs", "device")
        }
        return fingerprint(inputs)

    def is_current(self, analysis: str, result: Result | None) -> bool:
        try:
            return result is not None and result.fingerprint == self.fingerprint(analysis)
        except InputError:
            return False


def run_analysis(
    study: Study, name: str, earlier: Mapping[str, Result] | None = None, progress: Progress | None = None
) -> Result:
    """Run one analysis. `earlier` holds the results that it needs, which must be up to date."""
    with located(name):
        inputs, needed = (
            study.inputs(name),
            {need: (earlier or {}).get(need) for need in ANALYSES[name].needs},
        )
        for need, result in needed.items():
            if not study.is_current(need, result):
                raise InputError(f"needs an up-to-date {need}: run that first")
        data = {key: value for key, value in inputs.items() if key != "settings"}
        progress = (progress or Progress()).keyed(study.resume_key(name))
        result = with_cpu_fallback(partial(ANALYSES[name].run, inputs["settings"], **data, **needed), progress)
    stamp = {
        "inputs": plain(inputs),
        "fingerprint": study.fingerprint(name),
        "version": __version__,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    return result.model_copy(update=stamp)
