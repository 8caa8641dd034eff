import json

import numpy as np
import pytest
from scipy.signal import butter, filtfilt

from railapp.study import run_analysis
from railapp.study.file import load_study
from tests.support import CASES, l2, signal

TOLERANCES = json.loads((CASES / "tolerances.json").read_text())


@pytest.mark.parametrize("case", TOLERANCES)
def test_agrees_with_the_other_program(case):
    study = load_study(CASES / f"{case}.toml")
    result = run_analysis(study, "crossing")
    reference = np.genfromtxt(CASES / f"{case}.csv.gz", delimiter=",", names=True)
    np.testing.assert_allclose(signal(result, "time"), reference["time_s"], atol=1e-9)

    for name, (l2_percent, peak_percent) in TOLERANCES[case].items():
        if name == "acc_lowpass":
            lowpass = butter(4, 30, fs=study.crossing.sampling_hz)
            ours, theirs = (
                filtfilt(*lowpass, signal(result, "acc_m_s2")),
                filtfilt(*lowpass, reference["acc_m_s2"]),
            )
        elif name == "wheelset1_contact_force_N":
            late, static = reference["time_s"] >= 0.2, study.train(study.crossing.train).axles()[1][0]
            ours, theirs = (
                signal(result, "wheelset 1", "wheel_forces")[late] - static,
                reference[name][late] - static,
            )
        elif name == "car1_body_acc_m_s2":
            ours, theirs = signal(result, "car 1", "body_acceleration"), reference[name]
        else:
            ours, theirs = signal(result, name), reference[name]
        assert 100 * l2(ours, theirs) <= l2_percent, name
        assert np.abs(ours).max() == pytest.approx(np.abs(theirs).max(), rel=peak_percent / 100), name
