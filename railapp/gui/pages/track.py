"""The track's type, parts and irregularity."""

from pathlib import Path

from railapp.analyses.previews import profile_along
from railapp.gui import dialogs
from railapp.gui.files import Files
from railapp.gui.forms import Form
from railapp.gui.pages.page import ModelPage
from railapp.gui.widgets import STRETCH, button, column, label, row, say, scrolling
from railapp.gui.workbench import Workbench
from railapp.model import Track
from railapp.readers.profiles import profile_in
from railapp.results import Table, free_name


class TrackPage(ModelPage):
    def __init__(self, bench: Workbench, files: Files) -> None:
        super().__init__(bench, files)
        self.form = Form(self.document, "Track", Track, lambda track: self.document.edit(track=track), ("profile",))
        self._source = label()
        self._remove = button("Remove profile", self._use_profile)
        buttons = row(button("Import profile…", self._choose_file), self._remove, STRETCH)
        hint = (
            "Irregularity acts in the coupled and track models. A profile file has the columns position [m] and "
            "level [mm], or a left and a right level. Choose a track type to set its rails, pads and ballast."
        )
        side = scrolling(self._source, self.form, buttons, label(hint, "faint"))
        self.lay_out("Track", [side], column(self.drawing, self.view, grow=self.view), grow=side)
        self.view.empty.setText("The track is smooth. Choose a spectrum or import a profile to give it irregularity.")

    def refresh(self) -> None:
        study = self.document.study
        track, length = study.track, study.bridge.length_m if study.bridge else 0.0
        self.form.show_spec(track)
        say(self._source, f"Profile: {track.profile}" if track.profile else "")
        self._remove.setVisible(track.profile is not None)
        self.draw()
        record = study.records.get(track.profile or "")
        self.preview((track, record, length), lambda: profile_along(track, record, length))

    def _choose_file(self) -> None:
        if path := dialogs.file_to_open(self, "Import track profile", dialogs.TABLES):
            self.import_file(path)

    def import_file(self, path: Path) -> None:
        name = " ".join(path.name.split())[-200:]
        self.bench.import_table(path, lambda sheet: profile_in(sheet, name), self._use_profile)

    def _use_profile(self, table: Table | None = None) -> None:
        """Replace the profile, or remove it. The rest of the track and the study's other records stay."""
        study, name = self.document.study, None
        records = {key: record for key, record in study.records.items() if key != study.track.profile}
        if table is not None:
            name = free_name(table.title, records)
            records[name] = table
        track = study.track.changed(profile=name, irregularity="none", profile_origin_m=0.0)
        self.document.edit(track=track, records=records)
