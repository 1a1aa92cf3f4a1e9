"""Timing a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PRODUCT = Path(__file__).parent.parent / "run_pipeline.py"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def timed(script: Path, *arguments: object) -> Cost:
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, script, *map(str, arguments)], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
