"""`python -m onnxtool`, and on Windows the launcher in Scripts."""

import os
import signal
import subprocess
import sys

from ._process import environment, executable
from ._results import Error


def main() -> int:
    try:
        line = [executable(), *sys.argv[1:]]
    except Error as error:
        print(f"onnxtool: {error}", file=sys.stderr)
        return 2
    if sys.platform != "win32":
        os.execve(line[0], line, environment())
    signal.signal(signal.SIGINT, lambda *_: None)  # the console tells the command too, which tidies up
    return subprocess.call(line, env=environment())


if __name__ == "__main__":
    sys.exit(main())
