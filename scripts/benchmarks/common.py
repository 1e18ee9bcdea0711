"""What the benchmarks share: timing a call or a process, and printing a table."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands in between.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1e6, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Process(NamedTuple):
    output: str
    seconds: float
    gigabytes: float
    """The peak of the largest process, on Linux."""


def run_python(*arguments, status=0):
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(os.fspath, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(done.stdout[-2000:] + done.stderr)
    return Process(done.stdout, *map(float, done.stderr.split()[-2:]))


def run_job(*settings):
    """The summary and the process of one run of the command line."""
    with tempfile.TemporaryDirectory() as folder:
        process = run_python("-m", "psro_ro", *settings, f"hydra.run.dir={folder}")
        return json.loads(Path(folder, "summary.json").read_text()), process


def run_sweep(*settings):
    """The summaries and the process of one sweep."""
    with tempfile.TemporaryDirectory() as folder:
        process = run_python("-m", "psro_ro", "-m", *settings, f"hydra.sweep.dir={folder}")
        found = Path(folder).glob("*/summary.json")
        return [json.loads(path.read_text()) for path in found], process


def timed(function, *arguments):
    """The result of a call, and its CPU seconds."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def print_table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def run_sections(description, usual, slow=()):
    """Call the functions that the command line names, or else the usual ones."""
    sections = {section.__name__: section for section in [*usual, *slow]}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    names = parser.parse_args().sections
    if unknown := set(names) - set(sections):
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}")
    for section in [sections[name] for name in names] or usual:
        section()
