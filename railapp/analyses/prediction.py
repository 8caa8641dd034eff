"""The trained surrogate predicts a new train and speed. Outside its training, the simulator takes over."""

from typing import Annotated

import numpy as np

from railapp.analyses.surrogate.settings import SurrogateRate, SurrogateSettings
from railapp.errors import InputError
from railapp.model import Bridge, Sensor, Track, Train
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
    bridge: Bridge | None = None,
    track: Track,
    profile: Table | None,
    train: Train,
    channel_sensors: tuple[Sensor, ...] = (),
    surrogate: Result,
) -> Result:
    progress.step(0, "Loading the libraries")
    from railapp.analyses.surrogate.comparison import Shown, extrapolation, keys_of
    from railapp.analyses.surrogate.dataset import MAX_SAMPLES, Reference, Run
    from railapp.analyses.surrogate.model import Surrogate

    trained, model = SurrogateSettings.parse(surrogate.inputs["settings"]), Surrogate.from_result(surrogate)
    rate = settings.sampling_hz or model.highest_rate_hz
    passage = Run(train, settings.speed_kmh, rate, settings.exit_speed_kmh)
    if (samples := passage.passage(model.scaling.length_m).samples) > MAX_SAMPLES // 10:
        raise InputError(f"the passage would hold {samples:,} samples, over the limit of {MAX_SAMPLES // 10:,}")
    beyond, simulated, notes = model.beyond_training(passage), None, []

    # Channels that were measured can be simulated where the bridge has sensors of the same names and quantities.
    own = {(sensor.name, str(sensor.quantity)): sensor for sensor in channel_sensors}
    matched = [own[output] for output in model.outputs if output in own]
    modelled = bridge and bridge.damping_ratio is not None and trained.spans_m in ((), bridge.spans_m)
    if bridge and (not trained.records or (beyond and modelled and len(matched) == len(model.outputs))):
        coupled = trained.model != "moving-forces"
        reference = Reference(trained, bridge, track, profile, matched)
        (simulated,) = reference.simulate([passage], coupled and train.sprung, progress.part(0, 0.5))
        notes.append("Scores compare the surrogate with a simulation of the same passage.")
        if beyond:
            notes.append("The peaks above are the simulator's.")
        if coupled and not train.sprung:
            notes.append(
                f'"{train.name}" has no suspension data, so it was simulated as moving forces on smooth track.'
            )
    elif beyond:
        notes.append("To simulate this instead, describe the bridge and give it sensors named as the channels.")
    elif model.spread is None:
        notes.append("The surrogate learned from too few passages to be validated, so there is no interval.")
    progress.step(0.5, "Predicting")
    (predicted,) = model.predict([passage], progress)

    label = "extrapolated" if beyond else "predicted"
    widths = None if beyond else model.half_widths(passage, predicted)
    shown = Shown(passage, model.outputs, predicted, simulated, "simulated", label, widths)
    source, answer = ("simulated", simulated) if beyond and simulated is not None else (label, predicted)
    peaks = [
        Value(
            name=f"{'extrapolated_' * (source == 'extrapolated')}{key}_peak{MEASURES[quantity].key}",
            label=f"{source.capitalize()} peak {name}",
            value=peak,
            unit=MEASURES[quantity].unit,
            shown_in=MEASURES[quantity].shown_in,
        )
        for key, (name, quantity), peak in zip(
            keys_of(model.outputs), model.outputs, np.abs(answer).max(0).tolist(), strict=True
        )
    ]
    method = (
        f"The {model.name} surrogate predicts from the axle loads, their positions and the speed. Within its training "
        "range, the shaded interval should hold 90 % of the samples; it is no bound on the peak. Outside that range "
        "its curves are marked as extrapolated, and the peaks are the simulator's where the project has a model. The "
        "linear baseline is a least-squares fit from the nodal loads, with no memory."
    )
    result = Result(
        headlines=(
            *peaks,
            Value(name="extrapolated", value="yes" if beyond else "no"),
            Value(name="peaks", value=source),
        ),
        verdicts=(Verdict(level="note", text=" ".join(notes)),) * bool(notes),
        method=(method,),
    )
    scores = Result() if simulated is None else shown.scores(model.name, model.scaling.predict(passage))
    return (
        extrapolation(beyond).joined(result).joined(scores).joined(shown.histories("Histories")).joined(shown.spectra())
    )
