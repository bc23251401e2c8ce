"""Settings of the whole process, which only the command line may make."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def tune_process() -> None:
    # The collector would walk torch's and transformers' million objects many times as they load.
    gc.set_threshold(100_000)
    if platform.libc_ver()[0] == "glibc":
        # glibc returns each large tensor to the kernel, which zeroes it again for the next one.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def run_and_exit(command: Callable[[], None]) -> None:
    """After a success, skips taking torch's and transformers' modules apart, which takes seconds.

    Threads are still joined, and the exit handlers that the command registers still run.
    """
    succeeded = False

    @atexit.register
    def skip_teardown() -> None:
        if succeeded:
            with suppress(OSError):  # Python's own exit then reports it.
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(0)

    try:
        command()
    except SystemExit as exit:
        succeeded = not exit.code
        raise
