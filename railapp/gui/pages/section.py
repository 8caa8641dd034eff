"""The bridge's stiffness and mass from a cross-section."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from railapp.gui.document import Document
from railapp.gui.forms import Form
from railapp.gui.widgets import STRETCH, button, column, label, row
from railapp.model import Bridge
from railapp.model.section import Section
from railapp.units import number

# Every part has a first size, so that each shape is complete as soon as it is chosen.
_STARTER = Section(
    shape="box",
    width_m=7.0,
    depth_m=2.2,
    modulus_Pa=3.5e10,
    density_kg_per_m3=2500,
    top_thickness_m=0.3,
    webs_thickness_m=0.8,
    bottom_width_m=3.5,
    bottom_thickness_m=0.25,
    slab_width_m=7.0,
    slab_thickness_m=0.3,
    slab_modulus_Pa=3.5e10,
    ballast_width_m=4.5,
    ballast_depth_m=0.5,
    other_mass_kg_per_m=1500,
)


class SectionEditor(QWidget):
    """A draft that shows what it gives, and reaches the bridge only by its button."""

    def __init__(self, document: Document, apply: Callable[[Bridge], object]) -> None:
        super().__init__()
        self._document, self._apply, self._draft = document, apply, _STARTER
        self._seen: Section | None = None
        self.form, self._gives = Form(document, "Section", Section, self._edit), label(role="heading")
        self.use = button("Use this section", self._use, "primary")
        self.setLayout(column(self._gives, row(self.use, STRETCH), self.form))

    def refresh(self) -> None:
        bridge = self._document.study.bridge
        if bridge and bridge.section and bridge.section != self._seen:
            self._draft = self._seen = bridge.section
        self.form.show_spec(self._draft)
        self.form.hide_without_effect(self._draft)
        stiffness, _, lower, upper = (number(value) for (value,) in self._draft.properties().values())
        self._gives.setText(f"EI {stiffness} N·m², mass {lower} to {upper} kg/m")
        self.use.setEnabled(not self.form.pending and (bridge is None or bridge.section != self._draft))

    def _edit(self, section: Section) -> None:
        self._draft = section

    def _use(self) -> None:
        """A new project gets a first span, to be typed over."""
        bridge, values = self._document.study.bridge, {"section": self._draft, **self._draft.properties()}
        self.form.attempt(
            lambda: self._apply(bridge.changed(**values) if bridge else Bridge.parse({"spans_m": 25, **values}))
        )
