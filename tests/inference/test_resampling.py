import threading
import time

import numpy as np
import pytest

from milp_score.inference.resampling import resample
from milp_score.model.inputs import make_problem
from milp_score.model.options import Options
from milp_score.runtime.pool import is_dropped
from milp_score.runtime.run import Run


def uniform(rng, seconds):
    value = rng.random(1)
    return value, value[0] < 0.5


def run_with(**options):
    return Run(make_problem([1, 2], [0, 1]), Options(**options))


def test_each_resample_has_its_own_stream_whatever_the_threads():
    one, three = (resample(lambda: uniform, 2000, run_with(n_jobs=k)) for k in (1, 3))
    values = np.ravel(one.errors)
    assert np.array_equal(one.errors, three.errors)
    assert one.unproved == (values >= 0.5).sum()
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.1
    assert abs(values.mean() - 0.5) < 0.03


def test_an_interruption_keeps_the_draws_before_the_first_unfinished():
    whole = resample(lambda: uniform, 30, run_with()).errors
    reached = threading.Event()

    def slow_tenth(rng, seconds):
        value, proved = uniform(rng, seconds)
        while value == whole[10] and not is_dropped():
            reached.set()
            time.sleep(0.01)
        return value, proved

    def interrupt(progress):
        if reached.is_set():
            raise KeyboardInterrupt

    draws = resample(lambda: slow_tenth, 30, run_with(n_jobs=2, progress=interrupt))
    assert 0 < len(draws.errors) <= 10
    assert np.array_equal(draws.errors, whole[: len(draws.errors)])
    assert draws.ending == "an interruption"


def test_a_failing_draw_is_raised():
    with pytest.raises(ZeroDivisionError):
        resample(lambda: lambda rng, seconds: 1 / 0, 5, run_with())
