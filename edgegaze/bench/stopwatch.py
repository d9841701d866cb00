"""This script times the command in its arguments, and prints its seconds and peak memory as JSON.

Linux counts a parent's memory toward the peak of a process that it starts, so the parent is kept small.
"""

import json
import resource
import subprocess
import sys
import time


def main() -> None:
    """Run the command, print the fields of `startup.Launch` as a JSON list, and exit with its status.

    The fields are the wall-clock seconds, the CPU seconds, the seconds until the first gaze, and the peak
    megabytes. The first gaze is the first CSV row on stdout with the status `ok`. Its time is null if there
    is no such row.
    """
    start, first_gaze = time.perf_counter(), None
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as command:
        for line in command.stdout or ():
            if first_gaze is None and b",ok," in line:
                first_gaze = time.perf_counter() - start
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, first_gaze, megabytes]))
    sys.exit(command.returncode)


if __name__ == "__main__":
    main()
