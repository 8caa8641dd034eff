"""Simulate a dataset, train the LSTM on it and score it on passages that it never saw."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from railapp.analyses.surrogate import comparison
from railapp.analyses.surrogate.dataset import OUTPUTS, Plan, Reference, Run, plan
from railapp.analyses.surrogate.loads import LoadHistory
from railapp.analyses.surrogate.model import Surrogate, envelope_of
from railapp.analyses.surrogate.settings import SurrogateSettings
from railapp.errors import InputError
from railapp.learning import lstm, trainer
from railapp.learning.device import choose_device, device_name, has_fast_bfloat16
from railapp.learning.metrics import score
from railapp.learning.scaling import ZScore, fit_linear
from railapp.model import Bridge, Track, Train
from railapp.results import Column, Curve, Figure, Progress, Result, Table, Value, Verdict
from railapp.units import number

_LIVE_INTERVAL_S = 0.3
_LINEAR_STRIDE = 5  # neighbouring samples add nothing to a fit without memory
MAX_PASSAGE_BYTES = 8e9


class Data:
    """Simulated passages, with the Z-scores and the linear baseline of the training ones."""

    def __init__(self, settings: SurrogateSettings, passages: Plan, reference: Reference, progress: Progress) -> None:
        runs = [*passages.training, *passages.validation, *passages.test]
        responses = iter(reference.simulate(runs, settings.model == "coupled", progress))
        self.training, self.validation, self.test = (
            [next(responses) for _ in part] for part in (passages.training, passages.validation, passages.test)
        )
        length = reference.modes.bridge.length_m
        loads = [LoadHistory.of(run, length, settings.load_elements) for run in runs]

        def chunks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for history, response in zip(loads, self.training, strict=False):
                progress.step(1, "Scaling the inputs")
                yield from ((history[rows], response[rows]) for rows in history.chunks())

        self.inputs, self.outputs = ZScore.fit(x for x, _ in chunks()), ZScore.fit(self.training)
        self.linear = fit_linear(
            (self.inputs.apply(x[::_LINEAR_STRIDE]), self.outputs.apply(y[::_LINEAR_STRIDE])) for x, y in chunks()
        )
        self._loads = [history.scaled(self.inputs) for history in loads]

    def task(self, settings: SurrogateSettings, progress: Progress) -> lstm.SequenceTask:
        count, device = len(self.training), choose_device(settings.device)
        needed = max(map(len, self.training)) * lstm.BYTES_PER_UNIT * settings.layers * settings.units
        if settings.batching == "passages" and needed > MAX_PASSAGE_BYTES:
            raise InputError(
                f"an update over the longest passage would need {needed / 1e9:.0f} GB, over the limit of "
                f'{MAX_PASSAGE_BYTES / 1e9:.0f} GB: set batching to "windows"'
            )
        return lstm.SequenceTask(
            inputs=self._loads[:count],
            targets=[self.outputs.apply(response) for response in self.training],
            validation_inputs=self._loads[count : count + len(self.validation)],
            validation_targets=[self.outputs.apply(response) for response in self.validation],
            layers=settings.layers,
            units=settings.units,
            dropout=settings.dropout,
            batch_size=settings.batch_size,
            whole=settings.batching == "passages",
            reduced=settings.precision == "auto" and has_fast_bfloat16(device),
            device=device,
            progress=progress,
        )


def train_surrogate(
    settings: SurrogateSettings,
    progress: Progress,
    bridge: Bridge,
    track: Track,
    profile: Table | None,
    trains: Sequence[Train],
) -> Result:
    passages, reference = plan(settings, trains), Reference(settings, bridge, track, profile)
    data = Data(settings, passages, reference, progress.part(0, 0.01))
    task = data.task(settings, progress)
    shown_at = 0.0

    def show(history: trainer.History) -> None:
        nonlocal shown_at
        if progress.on_live is None or time.monotonic() - shown_at < _LIVE_INTERVAL_S:
            return
        shown_at, index = time.monotonic(), int(np.argmin([len(response) for response in data.validation]))
        predicted = data.outputs.undo(task.latest[index])
        live = comparison.histories(passages.validation[index], predicted, data.validation[index], "Training")
        progress.on_live(_losses(history).joined(live))

    schedule = trainer.Schedule(
        settings.epochs, settings.learning_rate, settings.drop_period, settings.drop_factor, settings.seed
    )
    network, history = trainer.train(task, schedule, progress.part(0.01, 0.995), show)
    assert isinstance(network, lstm.StackedLSTM)
    model = Surrogate(network, data.inputs, data.outputs, data.linear, envelope_of(passages.training), bridge.length_m)

    progress.step(0.995, "Scoring the test passages")
    predicted, case = model.predict(passages.test, progress), passages.test[0]
    linear = [model.predict_linear(run) for run in passages.test]
    scored = comparison.compare(case, predicted[0], linear[0], data.test[0], model.beyond_training(case), "Test case")
    note = f"Scores are on a simulated, held-out passage: {comparison.title_of(case)}, {case.sampling_hz:g} Hz."
    rest = Result(
        headlines=(
            Value(name="best_epoch", label="Best epoch", value=history.best_epoch),
            Value(name="device", label="Trained on", value=device_name(task.device)),
            Value(name="training_time_s", value=history.seconds),
        ),
        verdicts=(Verdict(level="note", text=note),),
        method=tuple(_method(settings, passages, reference, task)),
        tables={
            "test_passages": _test_table(passages.test, predicted, linear, data.test),
            "passages": _passage_table(passages),
        },
        arrays=model.arrays(),
    )
    return scored.joined(_losses(history)).joined(rest)


def _losses(history: trainer.History) -> Result:
    series = {"training": history.training, "validation": history.validation}
    epochs = Column.of("epoch", "", np.arange(1, len(history.training) + 1))
    columns = (epochs, *(Column.of(name, "", values) for name, values in series.items()))
    figure = Figure(
        title="Loss",
        group="Training",
        x_label="Epoch",
        x_unit="",
        y_label="Relative squared error",
        y_unit="",
        curves=tuple(Curve(table="loss", x="epoch", y=name, label=name) for name in series),
        log_y=True,
    )
    return Result(tables={"loss": Table(title="Loss by epoch", columns=columns, printed=False)}, figures=(figure,))


def _run_columns(runs: Sequence[Run]) -> list[Column]:
    return [
        Column.text("train", [run.train.name for run in runs]),
        Column.of("speed", "km/h", [run.speed_kmh for run in runs]),
        Column.of("rate", "Hz", [run.sampling_hz for run in runs]),
    ]


def _passage_table(passages: Plan) -> Table:
    roles, runs = zip(*((role, run) for role, part in vars(passages).items() for run in part), strict=True)
    return Table(title="All passages", columns=(Column.text("set", roles), *_run_columns(runs)), printed=False)


def _test_table(
    runs: list[Run], predicted: list[np.ndarray], linear: list[np.ndarray], simulated: list[np.ndarray]
) -> Table:
    columns = _run_columns(runs)
    for index, quantity in enumerate(OUTPUTS):
        ours, baseline = (
            [score(guess[:, index], true[:, index]) for guess, true in zip(guesses, simulated, strict=True)]
            for guesses in (predicted, linear)
        )
        short = {"displacement": "disp.", "acceleration": "acc."}[quantity]
        columns += [
            Column.of(f"{short} r", "", [scores.pearson for scores in ours], digits=5),
            Column.of(f"{short} APVE", "%", [scores.apve_percent for scores in ours], digits=3),
            Column.of(f"{short} r, linear", "", [scores.pearson for scores in baseline], digits=5),
        ]
    return Table(title="Scores on all simulated test passages", columns=tuple(columns))


def _method(
    settings: SurrogateSettings, passages: Plan, reference: Reference, task: lstm.SequenceTask
) -> Iterator[str]:
    grid, modes = settings.grid, reference.modes
    model = (
        "the coupled model with rigid contact, all on the same track"
        if settings.model == "coupled"
        else "moving forces"
    )
    yield (
        f"All data is simulated with {model}, using {len(modes.damping)} modes up to "
        f"{number(modes.frequencies_hz.max(), 3)} Hz. The outputs are displacement and acceleration at "
        f"{reference.position_m:g} m. The {len(passages.training)} training passages run at {grid.speeds_kmh[0]:g} to "
        f"{grid.speeds_kmh[-1]:g} km/h. {len(passages.validation)} other whole passages choose the epoch, and "
        f"{len(passages.test)} more are used only for the scores."
    )
    updates = "whole passages" if task.whole else f"{lstm.WINDOW} samples of each, with the state carried on"
    yield (
        f"The inputs are the axle loads shared between {settings.load_elements + 1} nodes, the speed and the time, "
        f"as Z-scores. The network has {settings.layers} × {settings.units} LSTM units. Adam minimises the mean "
        f"squared error in {'bfloat16' if task.reduced else 'float32'}; an update takes up to {settings.batch_size} "
        f"passages side by side ({updates}). Predictions are in float32."
    )
    yield (
        "The training loss is the mean squared error of the Z-scores. The validation loss is the geometric mean of "
        "each passage's and output's squared error over its variance. The linear baseline is a least-squares fit "
        "from the same inputs, with no memory. APVE is the error of the largest absolute value. The model holds for "
        "this bridge and track alone."
    )
