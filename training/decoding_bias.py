"""Trading precision against recall, by a bias on each head's answer "nothing here"."""

from collections.abc import Callable

from torch import Tensor

from ..evaluation.scores import Counts, f1_of, gain_interval

_STEP, _MOST_STEPS, _RESAMPLES = 0.5, 10, 1000


def tune_bias(bias: Tensor, dev_counts: Callable[[], Counts]) -> float:
    """Move `bias` while dev's F1 rises, and return by how much.

    It moves only if the gain's 95% interval lies above 0, so that dev's noise is not learnt.
    """
    start, before = bias.item(), dev_counts()
    shift, best = 0.0, before
    for step in (-_STEP, _STEP):
        # One step that gains nothing is passed over, since F1 is not smooth.
        tried = 0.0
        while abs(tried - shift) < 2 * _STEP and abs(tried) < _MOST_STEPS * _STEP:
            tried += step
            bias.fill_(start + tried)
            if f1_of(counts := dev_counts()) > f1_of(best):
                shift, best = tried, counts
        if shift:
            break
    if shift and gain_interval(best, before, _RESAMPLES, seed=0)[0] <= 0:
        shift = 0.0
    bias.fill_(start + shift)
    return shift
