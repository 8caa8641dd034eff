import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from railapp.project import Project
from railapp.study.file import example, load_study
from tests.analyses.measured import decay, record_of, sine_modes

SPAN = {"spans_m": 20, "bending_stiffness_Nm2": 2e10, "mass_kg_per_m": 20000, "damping_ratio": 0.01}


@pytest.fixture
def page(user):
    user.start_from(Project(study=load_study(example("code_check"))))
    page = user.page("code_check")
    user.click(page.run_button)
    user.settle()
    return page


def test_the_verdict_follows_a_drag_which_is_one_step_to_undo(user, page):
    before, slider = user.study, page.sliders.sliders["bending_stiffness_Nm2"]
    assert "pass" in page.view.texts()
    slider.setSliderDown(True)
    for value in range(0, -61, -5):
        slider.setValue(value)
    user.settle()
    assert "fail" in page.view.texts() and user.study == before
    slider.setSliderDown(False)
    user.settle()
    assert user.study.bridge.bending_stiffness_Nm2[0] == pytest.approx(
        before.bridge.bending_stiffness_Nm2[0] / 2**0.6, 1e-5
    )
    assert user.project.current_results()["code_check"].summary["verdict"] == "fail"
    user.window.document.undo()
    user.settle()
    assert user.study == before and slider.value() == 0 and "pass" in page.view.texts()


def test_a_typed_setting_is_followed_and_an_impossible_one_leaves_the_result_marked(user, page):
    user.type(page.form, skew_deg="25")
    user.settle()
    assert "no pass" in page.view.texts() and not page.view.banner.text()
    user.window.document.edit(code_check=user.study.code_check.changed(speeds_kmh={"first": 500}))
    user.settle()
    assert page.view.banner.text().startswith("Out of date")
    assert "speeds_kmh.first" in user.window.job_bar.text.text()


def test_a_click_on_the_map_opens_that_crossing(user, page):
    user.qtbot.waitUntil(lambda: len(page.view.plots) == 2 and page.view.plots[1].isVisible())
    user.qtbot.wait(50)
    canvas, before = page.view.plots[1]._canvas, user.study
    spot = canvas.mapFromScene(canvas.getViewBox().mapViewToScene(QPointF(204, 4)))
    user.qtbot.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    user.qtbot.waitUntil(lambda: page.crossing is not None, timeout=60_000)
    opened, checked = page.crossing.view.result, page.view.result.summary
    assert opened.verdicts[0].text.startswith("HSLM-A5 at 20")
    assert opened.summary["acceleration_peak_m_s2"] == pytest.approx(checked["peak_acceleration_m_s2"], rel=0.05)
    assert user.study == before


def test_each_import_keeps_the_other_records(user, tmp_path):
    user.start_from(Project.parse({"study": {"bridge": SPAN, "track": {"type": "ballasted"}}}))
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "data.csv").write_text(sine_modes())
    (tmp_path / "data.csv").write_text("x [m],level [mm]\n" + "".join(f"{x},0\n" for x in range(30)))
    user.answers = [tmp_path / "a" / "data.csv"]
    user.click(user.page("code_check").modes.choose)
    user.settle()
    track = user.page("track")
    track.import_file(tmp_path / "data.csv")
    user.settle()
    assert (user.study.code_check.modes_file, user.study.track.profile) == ("data.csv", "data.csv (2)")
    user.click(track._remove)
    assert (list(user.study.records), user.study.track.type) == (["data.csv"], "ballasted")
    page = user.page("code_check")
    user.click(page.run_button)
    user.settle()
    assert "4 Hz" in page.view.texts()
    user.click(page.modes.remove)
    assert not user.study.records


def test_a_section_fills_in_a_new_bridge(user):
    user.start_from(Project())
    page = user.page("bridge")
    page.side.setCurrentIndex(1)
    page.section.form.entry("shape").setCurrentText("slab")
    user.type(page.section.form, width_m="6", depth_m="1")
    assert user.study.bridge is None
    user.click(page.section.use)
    assert user.study.bridge.bending_stiffness_Nm2 == (3.5e10 * 6 / 12,)
    assert user.study.bridge.lower_mass_kg_per_m < user.study.bridge.upper_mass_kg_per_m


def test_a_record_is_imported_clicked_and_applied(user, tmp_path):
    user.start_from(Project.parse({"study": {"bridge": SPAN}}))
    time = np.arange(2000) / 200
    (tmp_path / "log.csv").write_text(
        record_of(time, np.where(time < 2, np.sin(50 * time), decay(time - 2, 4.4, 0.017)))
    )
    page = user.page("tuning")
    page.record.import_file(tmp_path / "log.csv")
    user.settle()
    user.click(page.run_button)
    user.settle()
    assert not page.apply.isEnabled()
    user.qtbot.wait(50)
    page.view.plots[0].pick(QPointF(2.5, 0))
    user.settle()
    user.click(page.apply)
    assert user.study.bridge.damping_ratio == pytest.approx(0.017, rel=1e-3)
    assert user.study.bridge.bending_stiffness_Nm2[0] == pytest.approx(2e4 * (2 * 4.4 * 400 / np.pi) ** 2, rel=1e-3)
