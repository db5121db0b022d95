import threading

import numpy as np
import pytest

from milp_score.inference.resampling import Clock, resample
from milp_score.model.options import Options


def uniform(rng, limits):
    value = rng.random(1)
    return value, value[0] < 0.5


def ignore(seconds, share):
    pass


def test_each_resample_has_its_own_stream_whatever_the_threads():
    one, three = (
        resample(lambda: uniform, 2000, Options(n_jobs=k), ignore, Clock(None)) for k in (1, 3)
    )
    values = np.ravel(one.errors)
    assert np.array_equal(one.errors, three.errors)
    assert one.unproved == (values >= 0.5).sum()
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.1
    assert abs(values.mean() - 0.5) < 0.03


def test_an_interruption_keeps_the_draws_before_the_first_unfinished():
    whole = resample(lambda: uniform, 30, Options(), ignore, Clock(None)).errors
    reached = threading.Event()

    def slow_tenth(rng, limits):
        value, proved = uniform(rng, limits)
        if value == whole[10]:
            limits.stop.wait()
        if value == whole[29]:
            reached.set()
        return value, proved

    def interrupt(seconds, share):
        if reached.is_set():
            raise KeyboardInterrupt

    draws = resample(lambda: slow_tenth, 30, Options(n_jobs=2), interrupt, Clock(None))
    assert np.array_equal(draws.errors, whole[:10])
    assert draws.ending == "an interruption"


def test_a_failing_draw_is_raised():
    with pytest.raises(ZeroDivisionError):
        resample(lambda: lambda rng, limits: 1 / 0, 5, Options(), ignore, Clock(None))
