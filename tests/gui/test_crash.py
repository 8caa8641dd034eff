from railapp.project import Project
from railapp.results import Column, Table
from railapp.study import Study
from tests.crash.runs import dyna_run


def test_runs_are_imported_learned_and_removed(user, tmp_path):
    other = {"v10": Table(title="another analysis's", columns=(Column.of("x", "m", [1]),))}
    user.start_from(Project(study=Study(records=other)))
    page = user.page("crash")
    assert page.simulator.isVisible()
    user.answers = [dyna_run(tmp_path, 10, nodes=(7, 8)), "node 8 x-disp", "mm-ms-kg"]
    user.click(page.folder_button)
    user.settle()
    user.answers = [dyna_run(tmp_path, 18) / "rcforc"]
    user.click(page.file_button)
    user.settle()
    assert not page.simulator.isVisible()
    user.type(page.form, mass_kg="1515", speed_m_s="15,5")
    page.runs.table.item(0, 1).setText("10")
    assert (user.study.crash.runs[0].speed_m_s, user.study.crash.runs[0].displacement) == (10, "node 8 x-disp")
    user.click(page.run_button)
    user.settle()
    assert "crush-interpolation" in page.view.texts()

    collision = user.page("collision")
    user.click(collision.run_button)
    user.settle()
    assert any("outside the runs" in text for text in collision.view.texts())

    user.page("crash").runs.table.selectAll()
    user.click(page.runs.remove_button)
    assert user.study.records == other
    assert user.project.state("crash") == user.project.state("collision") == "outdated"
    user.window.document.undo()
    assert user.project.state("crash") == "current"
    assert user.asked == []


def test_a_file_that_holds_no_run_changes_nothing(user, tmp_path):
    user.page("crash").import_file(dyna_run(tmp_path, 10).joinpath("glstat").rename(tmp_path / "energies.txt"))
    user.settle()
    assert "needs a force" in user.asked[0]
    assert user.study == Study()
