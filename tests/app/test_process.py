import subprocess
import sys

import pytest

SCRIPT = """
import atexit, sys, threading
from sidelight.app.cli.process import run_and_exit

def command():
    atexit.register(print, "handler")
    threading.Timer(0.1, print, ["thread"]).start()
    print("buffered")
    {}

run_and_exit(command)
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [("sys.exit(0)", 0), ("sys.exit(2)", 2), ("sys.exit('no')", 1), ("1/0", 1)],
)
def test_a_quick_exit_loses_no_output_and_no_failure(ending, status):
    ran = subprocess.run([sys.executable, "-c", SCRIPT.format(ending)], capture_output=True)
    assert (ran.returncode, ran.stdout.split()) == (status, [b"buffered", b"thread", b"handler"])
