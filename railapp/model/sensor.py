"""A point of the bridge where a response is recorded."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import model_validator

from railapp.model.fields import Name, Rate, Real, Spec, about, within

Quantity = Literal["displacement", "acceleration", "strain", "moment"]


class Measure(NamedTuple):
    unit: str
    shown_in: str
    key: str  # the unit as the ending of a name in summary.json


MEASURES: dict[str, Measure] = {
    "displacement": Measure("m", "mm", "_m"),
    "acceleration": Measure("m/s2", "m/s2", "_m_s2"),
    "strain": Measure("m/m", "um/m", ""),
    "moment": Measure("N m", "kN m", "_Nm"),
}


class Sensor(Spec):
    """Up, sagging and tension are positive. Responses are measured from the dead-load position."""

    name: Annotated[Name, about("Name")]
    quantity: Annotated[Quantity, about("Quantity")]
    position_m: Annotated[Real, within(0, 200_000), about("Position", "m", "From the first support.")]
    below_axis_m: Annotated[
        Annotated[Real, within(-50, 50)] | None,
        about("Below neutral axis", "m", "Where a strain gauge sits; negative above the axis."),
    ] = None
    sampling_hz: Annotated[
        Rate | None,
        about("Sampling rate", "Hz", "Adds a record at this rate.", blank="as the crossing"),
    ] = None
    noise_percent: Annotated[
        Real, within(0, 100), about("Noise", "%", "White noise, as a share of the RMS of the clean record.")
    ] = 0.0

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.quantity == "strain" and self.below_axis_m is None:
            raise ValueError("a strain sensor needs below_axis_m, its distance below the neutral axis")
        if self.name.casefold() in ("time", "frequency"):
            raise ValueError(f'the name "{self.name}" is taken by the first column of the tables')
        return self
