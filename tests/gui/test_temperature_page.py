from PySide6.QtWidgets import QApplication

from tests.support import ROOT


def test_weather_is_pasted_or_dropped_and_a_forecast_typed(user):
    page = user.page("temperature")
    QApplication.clipboard().setText("date\tmax\tmin\tsunny\n2024-07-01\t35\t25\t1")
    user.click(page.paste_button)
    user.settle()
    assert "has no unit" in user.asked[-1]
    page.import_file(ROOT / "resources" / "samples" / "weather-power.csv")
    user.settle()
    QApplication.clipboard().setText("2024-07-03\t41\t23\tsunny\n2024-07-04\t30\t24\trainy")
    page.forecast.paste()
    page.forecast.add()
    page.layers.table.item(0, 1).setText("0,22")
    assert user.study.temperature.forecast[-1].date == "2024-07-05"
    assert user.study.temperature.layers[0].thickness_m == 0.22
    user.click(page.run_button)
    user.settle()
    assert user.project.results["temperature"].tables["at_risk"]["from"].texts[0].startswith("2024-07-03")
    user.click(page.preset_button)
    assert user.project.state("temperature") == "outdated"
