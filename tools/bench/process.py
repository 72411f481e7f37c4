"""Measure whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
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


def run(command: Command, accepted: Sequence[int], watch: Callable[[int], None] | None = None) -> float:
    """Run a command once, in an empty folder, and give its processor time. Meanwhile watch is shown its id."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=log)
        while watch and not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            watch(child.pid)
            time.sleep(0.02)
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


def family(process: int) -> list[int]:
    """Give the ids of a process and its descendants."""
    ids = [process]
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            ids += [member for child in children.read_text().split() for member in family(int(child))]
    return ids


def resident(process: int) -> int:
    """Give the bytes that a process holds, mapped files included."""
    with suppress(FileNotFoundError, ProcessLookupError), open(f"/proc/{process}/statm", "rb", buffering=0) as file:
        return int(file.read(200).split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def measure_family(command: Command, accepted: Sequence[int] = (0,)) -> Usage:
    """Run a command once, and give the most memory that it held together with its children."""
    sizes: list[int] = []
    members: list[int] = []

    def watch(process: int) -> None:
        if len(sizes) < 10 or len(sizes) % 25 == 0:  # looking for children is dear, and they mostly come early
            members[:] = family(process)
        sizes.append(sum(map(resident, members)))

    return Usage(run(command, accepted, watch), max(sizes, default=0) / 1e6)
