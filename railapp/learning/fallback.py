"""Going on with the CPU when the GPU runs out of memory. This module does not load torch."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace

from railapp.results import Checkpoint, Progress, Result, Verdict

cpu_only: ContextVar[bool] = ContextVar("cpu_only", default=False)


def _gpu_is_full(error: RuntimeError) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(error, torch.OutOfMemoryError)) or "MPS backend out of memory" in str(error)


def with_cpu_fallback(job: Callable[[Progress], Result], progress: Progress) -> Result:
    """Run a job; if the GPU fills up, run it again on the CPU from its last checkpoint."""
    latest = progress.resume_from

    def remember(checkpoint: Checkpoint) -> None:
        nonlocal latest
        latest = checkpoint
        progress.on_checkpoint(checkpoint)

    try:
        return job(replace(progress, on_checkpoint=remember))
    except RuntimeError as error:
        if not _gpu_is_full(error):
            raise
    token = cpu_only.set(True)
    try:
        note = Verdict(level="note", text="The GPU ran out of memory, so the job went on with the CPU.")
        return job(replace(progress, resume_from=latest)).joined(Result(verdicts=(note,)))
    finally:
        cpu_only.reset(token)
