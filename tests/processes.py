"""Run the `hetenv` command in a process that is killed, or runs out of disk."""

import signal
import subprocess
import sys
import time

import pytest


def started(*arguments, folder, most_bytes=None):
    """`most_bytes` limits the size of any file, which fails writes as a full disk does."""
    resource = pytest.importorskip("resource")
    limit = most_bytes and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)))
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=limit
    )


def killed_once(process, happened):
    while not happened():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.communicate()
