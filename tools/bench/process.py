"""Measure whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

# A run that takes this long is steady enough, and too dear, to be repeated.
LONG_SECONDS = 1.0

# Idle threads of a numeric library spin, which would count against a peer.
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Usage:
    seconds: float  # user and system
    megabytes: float  # peak resident


def run(command: Command, accepted: Sequence[int]) -> float:
    """Run a command once, in an empty folder, and give its processor time."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=log)
        _, status, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in accepted:
            log.seek(0)
            said = log.read()[-2000:].decode(errors="replace")
            sys.exit(f"exit status {child.returncode} from {' '.join(map(str, command))}\n{said}")
    return used.ru_utime + used.ru_stime


def measure(command: Command, seconds: float = 0.3, accepted: Sequence[int] = (0,)) -> Usage:
    """Give the median time of as many runs as fill some seconds, and the peak memory of one before them."""
    # A child starts with its parent's peak, so a parent that is small must measure it.
    with tempfile.NamedTemporaryFile("r") as report:
        first = run(["time", "--quiet", "--format=%M", f"--output={report.name}", *command], accepted)
        megabytes = int(report.read()) * 1024 / 1e6
    times = [first] if first > LONG_SECONDS else []
    while sum(times) < seconds:
        times.append(run(command, accepted))
    return Usage(statistics.median(times), megabytes)
