"""Compare the forecast made after a second with the time that each proof then takes.

    python -m benchmarks.forecasts [held-out smarket 1000x9 ...] [--limit 100]

Fits run on one thread. A proof that takes under two seconds needs no forecast, and is left out.
"""

import argparse

from benchmarks import instances, textbook
from benchmarks.timing import figure, timed, warm_up
from milp_score import Progress

# The forecast was tuned on none of these.
UNSEEN = "held-out swisslabor smarket lalonde 250x10 1000x9 10000x7 500x100s4 200x30s6"
_FACTOR = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=UNSEEN.split())
    parser.add_argument("--limit", type=float, default=100, help="seconds for each proof")
    arguments = parser.parse_args()
    warm_up()
    hits = []
    for name in (name for word in arguments.models for name in textbook.CLASSES.get(word, [word])):
        instance = (textbook if name in textbook.MODELS else instances).load(name)
        reports: list[Progress] = []
        fit = timed(instance, 1, time_limit=arguments.limit, n_jobs=1, progress=reports.append)
        if fit.seconds < 2:
            continue
        report = next(report for report in reports if report.seconds >= 1)
        forecast = report.seconds_left and report.seconds + report.seconds_left
        if proved := fit.status == "optimal":
            hits.append(bool(forecast and 1 / _FACTOR <= forecast / fit.seconds <= _FACTOR))
        taken = ("" if proved else ">") + figure(fit.seconds)
        print(f"{name}: forecast {forecast and figure(forecast)}, took {taken}", flush=True)
    print(f"{sum(hits)} of {len(hits)} finished proofs were forecast within a factor of {_FACTOR}.")


if __name__ == "__main__":
    main()
