"""Prints, as JSON, what pm4py finds in event logs or how long it takes: measure.py answers|times LOG..."""

import contextlib
import json
import resource
import statistics
import sys
import time

with contextlib.redirect_stdout(sys.stderr):
    import pandas
    import pm4py

CASE, ACTIVITY, END = "case:concept:name", "concept:name", "time:timestamp"


def load(path):
    if ".xes" in path:
        return pm4py.read_xes(path, show_progress_bar=False)
    # A case may be named NA.
    log = pandas.read_csv(path, sep=None, engine="python", dtype=str, keep_default_na=False)
    log = log.rename(columns={"Case ID": CASE, "Complete Timestamp": END, **({} if ACTIVITY in log else {"Activity": ACTIVITY})})
    log[END] = pandas.to_datetime(log[END], utc=True, format="mixed")
    return log


def model(log):
    """The least that pm4py needs for the main figures of appian_model_statistics."""
    counts, starts, ends = pm4py.discover_dfg(log)
    waits, _, _ = pm4py.discover_performance_dfg(log)
    return pm4py.get_event_attribute_values(log, ACTIVITY), starts, ends, counts, waits, pm4py.get_all_case_durations(log)


def answers(path):
    log = load(path).sort_values(END, kind="stable").sort_values(CASE, kind="stable").reset_index(drop=True)
    activities, starts, ends, counts, waits, durations = model(log)
    return {
        "cases": len(durations),
        "events": len(log),
        "mean": statistics.fmean(durations),
        "median": statistics.median(durations),
        "activities": [[name, int(n), int(starts.get(name, 0)), int(ends.get(name, 0))] for name, n in activities.items()],
        "sequences": [[*pair, int(n), *(float(waits[pair][key]) for key in ("mean", "median", "min", "max"))] for pair, n in counts.items()],
        "variants": [[list(variant), int(n)] for variant, n in pm4py.get_variants(log).items()],
    }


def timed(function, argument, rounds):
    seconds = []
    for _ in range(rounds):
        began = time.perf_counter()
        result = function(argument)
        seconds.append(time.perf_counter() - began)
    return result, statistics.median(seconds)


def times(path):
    log, loading = timed(load, path, 1)
    return {
        "version": pm4py.__version__,
        "events": len(log),
        "load": loading,
        "statistics": timed(model, log, 3)[1],
        "variants": timed(pm4py.get_variants, log, 3)[1],
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


with contextlib.redirect_stdout(sys.stderr):
    results = [{"answers": answers, "times": times}[sys.argv[1]](path) for path in sys.argv[2:]]
json.dump(results, sys.stdout)
