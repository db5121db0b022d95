"""Run the MILP engine without the heuristic, so that it must find the optimum as well."""

import numpy as np

from milp_score.engines.milp.search import Milp
from milp_score.model.inputs import make_problem
from milp_score.model.options import Options
from milp_score.runtime.run import Run


def new_run(X, y, n_jobs=1, time_limit=None, progress=None, **model):
    options = Options("milp", time_limit, n_jobs, progress=progress)
    return Run(make_problem(X, y, **model), options)


def optimum(X, y, **model):
    run = new_run(X, y, **model)
    Milp(run).search()
    assert run.proved
    return run.problem.weight_of(run.errors)


def noisy(n, p, seed=0, noise=0.6):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, np.sign(X[:, :2].sum(axis=1) + noise * rng.standard_normal(n))
