import math

import numpy as np
from numba import prange
from scipy.spatial import distance

REGROUPED = {"dot", "distances"}


def dot(out, x, y, n):
    total = 0.0
    for i in prange(n):
        total += x[i] * y[i]
    out[0] = total


def dot_numpy(out, x, y, _n):
    out[0] = x @ y


def row_maximum(out, a, rows, columns):
    for i in prange(rows):
        top = a[i, 0]
        for j in range(1, columns):
            if a[i, j] > top:
                top = a[i, j]
        out[i] = top


def row_maximum_numpy(_out, a, *_):
    return a.max(axis=1)


def masked_mean(out, readings, missing, stations, days):
    for i in prange(stations):
        total, count = 0.0, 0
        for day in range(days):
            if not missing[i, day]:
                total += readings[i, day]
                count += 1
        out[i] = total / count


def masked_mean_numpy(_out, readings, missing, *_):
    return readings.mean(axis=1, where=missing == 0)


def forces(out, at, mass, n, others):
    for i in prange(n):
        fx = fy = fz = 0.0
        for j in range(others):
            dx, dy, dz = at[j, 0] - at[i, 0], at[j, 1] - at[i, 1], at[j, 2] - at[i, 2]
            squared = dx * dx + dy * dy + dz * dz + 1e-4
            pull = mass[j] / (squared * math.sqrt(squared))
            fx += pull * dx
            fy += pull * dy
            fz += pull * dz
        out[i, 0], out[i, 1], out[i, 2] = fx, fy, fz


def forces_numpy(_out, at, mass, *_):
    dx, dy, dz = (axis - axis[:, None] for axis in at.T)
    squared = dx * dx + dy * dy + dz * dz + 1e-4
    pull = mass / (squared * np.sqrt(squared))
    return np.stack([np.einsum("ij,ij->i", pull, d) for d in (dx, dy, dz)], axis=1)


def distances(out, a, b, n, m, axes):
    for i in prange(n):
        for j in range(m):
            total = 0.0
            for k in range(axes):
                total += (a[i, k] - b[j, k]) ** 2
            out[i, j] = math.sqrt(total)


def distances_numpy(out, a, b, *_):
    distance.cdist(a, b, out=out)
