"""The trained surrogate predicts a new train and speed, beside the simulator."""

from typing import Annotated

import numpy as np

from railapp.analyses.surrogate.settings import SurrogateRate, SurrogateSettings
from railapp.model import Bridge, Track, Train
from railapp.model.fields import Name, Spec, Speed, about
from railapp.model.sensor import MEASURES
from railapp.results import Progress, Result, Table, Value, Verdict


class PredictionSettings(Spec):
    """Needs a trained surrogate of the same bridge and track."""

    train: Annotated[Name, about("Train", help="A library name, one of the project's trains or an axle table.")]
    speed_kmh: Annotated[Speed, about("Speed", "km/h")]
    exit_speed_kmh: Annotated[Speed | None, about("Exit speed", "km/h", rare=True, blank="constant speed")] = None
    sampling_hz: Annotated[
        SurrogateRate | None, about("Sampling rate", "Hz", rare=True, blank="the highest trained")
    ] = None


def run(
    settings: PredictionSettings,
    progress: Progress,
    *,
    bridge: Bridge,
    track: Track,
    profile: Table | None,
    train: Train,
    surrogate: Result,
) -> Result:
    progress.step(0, "Loading the libraries")
    from railapp.analyses.surrogate.comparison import compare
    from railapp.analyses.surrogate.dataset import OUTPUTS, Reference, Run
    from railapp.analyses.surrogate.model import Surrogate

    trained, model = SurrogateSettings.parse(surrogate.inputs["settings"]), Surrogate.from_result(surrogate)
    passage = Run(
        train,
        settings.speed_kmh,
        settings.sampling_hz or trained.grid.sampling_hz[-1],
        settings.exit_speed_kmh,
    )
    coupled = trained.model == "coupled" and train.sprung
    reference = Reference(trained, bridge, track, profile)
    (simulated,) = reference.simulate([passage], coupled, progress.part(0, 0.5))
    progress.step(0.5, "Predicting")
    (predicted,) = model.predict([passage], progress)

    beyond = model.beyond_training(passage)
    verdicts = [Verdict(level="note", text="Scores compare the surrogate with a simulation of the same passage.")]
    if trained.model == "coupled" and not coupled:
        text = f'"{train.name}" has no suspension data, so the simulator ran it as moving forces on a smooth track.'
        verdicts.append(Verdict(level="note", text=text))
    peaks = [
        Value(
            name=f"{quantity}_peak{MEASURES[quantity].key}",
            label=f"{'Extrapolated' if beyond else 'Predicted'} peak {quantity}",
            value=peak,
            unit=MEASURES[quantity].unit,
            shown_in=MEASURES[quantity].shown_in,
        )
        for quantity, peak in zip(OUTPUTS, np.abs(predicted).max(0).tolist(), strict=True)
    ]
    method = (
        f"The surrogate predicts displacement and acceleration at {reference.position_m:g} m from the axle loads, "
        "their positions, the speed and the time. The simulated curves come from the simulator that made its "
        "training data. The linear baseline is a least-squares fit from the same inputs, with no memory.",
    )
    own = Result(
        headlines=(*peaks, Value(name="extrapolated", value="yes" if beyond else "no")),
        verdicts=tuple(verdicts),
        method=method,
    )
    return compare(passage, predicted, model.predict_linear(passage), simulated, beyond, "Histories").joined(own)
