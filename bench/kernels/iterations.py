import math

import numpy as np
from numba import njit, prange

# Numba and NumPy draw from their own generators.
TOLERANCES = {"monte_carlo": 0.03}
GENERATOR = np.random.default_rng(7)


def kepler(_out, mean, eccentricity, n):
    out = np.empty(n)
    for i in prange(n):
        angle, step = mean[i], 1.0
        while abs(step) > 1e-12:
            step = (angle - eccentricity[i] * math.sin(angle) - mean[i]) / (1.0 - eccentricity[i] * math.cos(angle))
            angle -= step
        out[i] = angle
    return out


def kepler_numpy(_out, mean, eccentricity, _n):
    angle, step = mean.copy(), np.ones(1)
    while abs(step).max() > 1e-12:
        step = (angle - eccentricity * np.sin(angle) - mean) / (1.0 - eccentricity * np.cos(angle))
        angle -= step
    return angle


def collatz(out, start, n):
    for i in prange(n):
        value, steps = start[i], 0
        while value != 1:
            value = value // 2 if value % 2 == 0 else 3 * value + 1
            steps += 1
        out[i] = steps


def binary_search(out, keys, ordered, n, length):
    for i in prange(n):
        low, high = 0, length
        while low < high:
            middle = (low + high) // 2
            if ordered[middle] < keys[i]:
                low = middle + 1
            else:
                high = middle
        out[i] = low


def binary_search_numpy(_out, keys, ordered, *_):
    return np.searchsorted(ordered, keys)


def julia(out, rows, columns):
    c = complex(-0.8, 0.156)
    for i in prange(rows):
        for j in range(columns):
            z = complex(3.0 * j / columns - 1.5, 2.0 * i / rows - 1.0)
            steps = 0
            while steps < 100 and z.real * z.real + z.imag * z.imag <= 4.0:
                z = z * z + c
                steps += 1
            out[i, j] = steps


def monte_carlo(out, _state, n):
    hits = 0
    for _ in prange(n):
        hits += np.random.random() ** 2 + np.random.random() ** 2 < 1.0
    out[0] = hits / n


def monte_carlo_numpy(out, _state, n):
    out[0] = np.count_nonzero(GENERATOR.random(n) ** 2 + GENERATOR.random(n) ** 2 < 1.0) / n


@njit("int64(int64, int64)")
def choose(n, k):
    return 1 if k == 0 or k == n else choose(n - 1, k - 1) + choose(n - 1, k)


def recursion(out, n, count):
    for i in prange(count):
        out[i] = choose(n[i], n[i] // 2)


def oscillator(path, n):
    x, v = 1.0, 0.0
    for i in range(n):
        v -= 0.001 * (x + 0.01 * v)
        x += 0.001 * v
        path[i] = x
