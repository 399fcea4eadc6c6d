"""Time contenders side by side, and print Markdown."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

FOREWARN = Path(sys.executable).with_name("forewarn")


def side_by_side(*contenders, rounds=3, clock=time.perf_counter):
    """Median seconds of each contender, taking turns so that a busy moment hits all alike."""
    seconds = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, taken in zip(contenders, seconds, strict=True):
            start = clock()
            contender()
            taken.append(clock() - start)
    return [statistics.median(taken) for taken in seconds]


class Command:
    """A contender that is a process. It remembers the most memory that it held."""

    # A child's peak counts from its parent's size, so a small process starts it and reports.
    _METER = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def __init__(self, *arguments):
        self.arguments = [os.fspath(argument) for argument in arguments]

    def __call__(self):
        return self._run(self.arguments)

    def gigabytes(self):
        """Run once more, for the peak resident memory."""
        peak = int(self._run([sys.executable, "-c", self._METER, *self.arguments]))
        return peak / 1e9 * (1 if sys.platform == "darwin" else 1024)

    def _run(self, arguments):
        done = subprocess.run(arguments, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    text = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(text) + " |", flush=True)


def run_chosen(benchmarks, *arguments):
    """Run the benchmarks named on the command line, or all of them."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    for name in sys.argv[1:] or by_name:
        by_name[name](*arguments)
