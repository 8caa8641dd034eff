import pytest
import torch

from railapp.learning.device import choose_device
from railapp.learning.fallback import with_cpu_fallback
from railapp.results import Checkpoint, Progress, Result


def test_a_full_gpu_hands_over_to_the_cpu_at_the_last_checkpoint(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    seen, checkpoint = [], Checkpoint(note="epoch 3", state={}, arrays={})

    def job(progress):
        seen.append((choose_device("cuda").type, progress.resume_from))
        if seen[-1][0] == "cuda":
            progress.on_checkpoint(checkpoint)
            raise torch.OutOfMemoryError
        return Result()

    assert "ran out of memory" in with_cpu_fallback(job, Progress()).verdicts[0].text
    assert seen == [("cuda", None), ("cpu", checkpoint)]
    assert choose_device().type == "cuda"


def test_other_errors_are_not_retried():
    with pytest.raises(RuntimeError, match="shape"):
        with_cpu_fallback(lambda _: torch.ones(2).view(3), Progress())
