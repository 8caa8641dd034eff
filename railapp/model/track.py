"""The running surface."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from railapp.model.fields import Name, Real, Seed, Spec, Whole, about, within

Irregularity = Literal[
    "none", "german-low", "german-high", "fra-1", "fra-2", "fra-3", "fra-4", "fra-5", "fra-6", "chinese"
]  # fmt: skip
Wavelength = Annotated[Real, within(0.2, 1000)]
# Each family's own band of wavelengths, in m. The German one is 3 to 0.05 rad/m.
_BANDS = {
    "german": (2.0943951, 125.6637061),
    "fra": (1.524, 304.8),
    "chinese": (2.0, 200.0),
    "none": (2, 200),
}


class Track(Spec):
    """Vertical irregularity of the rails. It acts in the coupled model; moving forces do not feel it."""

    irregularity: Annotated[
        Irregularity,
        about("Irregularity spectrum", help="German low or high disturbance, FRA class, or TB/T 3352."),
    ] = "none"
    seed: Annotated[Seed, about("Seed", help="The same seed gives the same profile.")] = 1
    shortest_wavelength_m: Annotated[
        Wavelength | None, about("Shortest wavelength", "m", rare=True, blank="the spectrum's own")
    ] = None
    longest_wavelength_m: Annotated[
        Wavelength | None, about("Longest wavelength", "m", rare=True, blank="the spectrum's own")
    ] = None
    lines: Annotated[
        Whole, within(10, 5000), about("Spectral lines", help="Cosines that make up the profile.", rare=True)
    ] = 500
    profile: Annotated[
        Name | None,
        about("Profile file", help="A table of position and level, in place of a spectrum.", blank="none"),
    ] = None
    profile_origin_m: Annotated[
        Real,
        within(-1e8, 1e8),
        about("First support in the profile", "m", "Its position in the profile file.", rare=True),
    ] = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.profile is not None and self.irregularity != "none":
            raise ValueError("give an irregularity spectrum or a profile file, not both")
        shortest, longest = self.wavelengths_m
        if shortest >= longest:
            raise ValueError(f"the shortest wavelength ({shortest:g} m) must be below the longest ({longest:g} m)")
        return self

    def applies(self, key: str) -> bool:
        if key.startswith("profile"):
            return self.profile is not None
        return self.profile is None and (key == "irregularity" or self.irregularity != "none")

    @property
    def wavelengths_m(self) -> tuple[float, float]:
        shortest, longest = _BANDS[self.irregularity.partition("-")[0]]
        return self.shortest_wavelength_m or shortest, self.longest_wavelength_m or longest
