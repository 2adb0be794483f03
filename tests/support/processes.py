"""The command as a process of its own, for what only shows there: signals, limits and locks."""

import subprocess
import sys
import time


def start(*arguments, **options):
    command = [sys.executable, "-m", "imagine", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
