"""Timing a whole process."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PRODUCT = Path(__file__).parent.parent / "run_pipeline.py"


@dataclass(frozen=True)
class Cost:
    """A process's time and its peak memory."""

    seconds: float
    megabytes: float


def timed(script: Path, *arguments: object) -> Cost:
    """Run a Python script, and return what it cost."""
    # A process inherits its parent's peak memory, so a small one, this file, starts it.
    command = [sys.executable, __file__, str(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(*map(float, done.stdout.split()))


if __name__ == "__main__":
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    sys.stdout.write(f"{time.perf_counter() - started} {megabytes}")
    sys.exit(bool(status))
