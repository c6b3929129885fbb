"""Runs and times the Python twins for python.rb: one JSON request a line, and one JSON answer."""

import importlib
import json
import pathlib
import sys
import time
import timeit
import warnings

import numba
import numexpr
import numpy as np

BATCH_SECONDS = 1e-4
DEFAULT_TOLERANCE = 1e-6

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "kernels"))
warnings.simplefilter("ignore", numba.NumbaPerformanceWarning)
timers = {}


def versions(packages):
    return {name: importlib.import_module(name).__version__ for name in packages}


def read(path, dtype, shape):
    return np.fromfile(path, dtype).reshape(shape)


def forms(module, name):
    """NAME is compiled by Numba both ways; NAME_numpy and NAME_lapack run as they are."""
    if loop := getattr(module, name, None):
        fastmath = {"reassoc"} if name in getattr(module, "REGROUPED", ()) else False
        for label, parallel in (("numba_serial", False), ("numba_parallel", True)):
            yield label, numba.njit(loop, parallel=parallel, fastmath=fastmath, error_model="numpy")
    for label in ("numpy", "lapack"):
        if function := getattr(module, f"{name}_{label}", None):
            yield label, function


def load_kernel(family, name, sizes, answer, *operands):
    module = importlib.import_module(family)
    expected = read(*answer).astype(float)
    allowed = getattr(module, "TOLERANCES", {}).get(name, DEFAULT_TOLERANCE) * abs(expected).max()
    right = {}
    timers.clear()
    for label, function in forms(module, name):
        arguments = [read(*operand) for operand in operands] + sizes
        result = function(*arguments)
        right[label] = bool(abs((arguments[0] if result is None else result) - expected).max() <= allowed)
        timers[label] = timeit.Timer("function(*arguments)", globals={"function": function, "arguments": arguments})
    return right


def load_expression(text, cells):
    a, b, c = np.random.default_rng(1).random((3, cells))
    timers[text] = timeit.Timer(text, globals={"a": a.copy(), "b": b.copy(), "c": c.copy(), "numexpr": numexpr})
    return text


def best(label, seconds):
    deadline = time.perf_counter() + seconds
    calls = 1
    while (shortest := timers[label].timeit(calls)) < BATCH_SECONDS:
        calls *= 2
    while time.perf_counter() < deadline:
        shortest = min(shortest, timers[label].timeit(calls))
    return shortest / calls


REQUESTS = {function.__name__: function for function in (versions, load_kernel, load_expression, best)}

for line in sys.stdin:
    request, *arguments = json.loads(line)
    print(json.dumps(REQUESTS[request](*arguments)), flush=True)
