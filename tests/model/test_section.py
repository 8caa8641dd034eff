import pytest

from railapp.errors import InputError
from railapp.model import Bridge

CONCRETE = {"width_m": 6, "depth_m": 2, "modulus_Pa": 3e10, "density_kg_per_m3": 2500}
BOX = {"top_thickness_m": 0.25, "bottom_thickness_m": 0.25, "bottom_width_m": 6, "webs_thickness_m": 1}
BALLAST = {"ballast_width_m": 4, "ballast_depth_m": 0.5, "ballast_lift_m": 0.1, "other_mass_kg_per_m": 600}


def bridge(section, **typed):
    return Bridge.parse({"spans_m": 20, "section": section, **typed})


def test_shapes_give_their_second_moments_and_masses():
    slab, box = bridge(CONCRETE | BALLAST | {"shape": "slab"}), bridge(CONCRETE | BOX | {"shape": "box"})
    assert slab.bending_stiffness_Nm2 == (3e10 * 6 * 2**3 / 12,)
    assert (slab.lower_mass_kg_per_m, slab.upper_mass_kg_per_m) == ((30600 + 3400,), (30600 + 4800,))
    assert box.bending_stiffness_Nm2[0] == pytest.approx(3e10 * (6 * 2**3 - 5 * 1.5**3) / 12, rel=1e-5)
    tee = bridge(CONCRETE | BOX | {"shape": "tee", "top_thickness_m": 1})
    assert tee.bending_stiffness_Nm2[0] == pytest.approx(3e10 * (7 / 12 + 6 / 7), rel=1e-5)
    slab_on_top = {"shape": "composite", "slab_width_m": 6, "slab_thickness_m": 0.5, "slab_modulus_Pa": 1.5e10}
    own, apart = box.bending_stiffness_Nm2[0] + 1.5e10 * 6 / 96, 1.25**2 / (1 / (3e10 * 4.5) + 1 / (1.5e10 * 3))
    assert bridge(CONCRETE | BOX | slab_on_top).bending_stiffness_Nm2[0] == pytest.approx(own + apart, rel=1e-5)


def test_a_typed_value_wins_and_drops_the_section():
    slab = bridge(CONCRETE | BALLAST | {"shape": "slab"})
    assert slab.changed(damping_ratio=0.02).section == slab.section
    cracked = bridge(slab.section, bending_stiffness_Nm2=7e10)
    assert (cracked.section, cracked.bending_stiffness_Nm2) == (None, (7e10,))
    assert cracked.upper_mass_kg_per_m == slab.upper_mass_kg_per_m


@pytest.mark.parametrize(
    ("section", "typed", "cause"),
    [
        ({"shape": "tee"}, {}, "section: a tee section needs top_thickness_m"),
        (BOX | {"shape": "box", "depth_m": 0.4}, {}, "thicker than depth_m"),
        ({"shape": "slab", "width_m": -1}, {}, "section: width_m: must be from"),
        (
            {"shape": "slab"},
            {"mass_kg_per_m": 1e4, "upper_mass_kg_per_m": 9e3},
            "upper_mass_kg_per_m must not be below",
        ),
    ],
)
def test_impossible_sections_name_their_field(section, typed, cause):
    with pytest.raises(InputError, match=cause):
        bridge(CONCRETE | section, **typed)
