"""Settings of the whole process, which only the command line may make."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def tune_process() -> None:
    # The collector would walk torch's and transformers' million objects many times as they load.
    gc.set_threshold(100_000)
    if platform.libc_ver()[0] == "glibc":
        # glibc returns each large tensor to the kernel, which zeroes it again for the next one.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
