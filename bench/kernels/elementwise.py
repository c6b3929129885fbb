import math

import numpy as np
from numba import prange
from scipy import special


def saxpy(y, x, n):
    for i in prange(n):
        y[i] += np.float32(2.5) * x[i]


def saxpy_numpy(y, x, _n):
    y += np.float32(2.5) * x


def polynomial(_out, xs, n):
    out = np.empty_like(xs)
    for i in prange(n):
        x = xs[i]
        tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320)))
        out[i] = 1.0 + x * (1.0 + x * (0.5 + x * (1 / 6 + x * (1 / 24 + x * tail))))
    return out


def polynomial_numpy(_out, x, _n):
    tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320)))
    return 1.0 + x * (1.0 + x * (0.5 + x * (1 / 6 + x * (1 / 24 + x * tail))))


def mix(out, a, b, n):
    for i in prange(n):
        out[i] = min(max((a[i] * 200 + b[i] * 120) >> 8, -32768), 32767)


def mix_numpy(out, a, b, _n):
    out[:] = np.clip((a.astype(np.int32) * 200 + b.astype(np.int32) * 120) >> 8, -32768, 32767)


def kinetic_energy(out, m, u, v, w, n):
    for i in prange(n):
        out[i] = m[i] * (u[i] * u[i] + v[i] * v[i] + w[i] * w[i]) * 0.5


def kinetic_energy_numpy(_out, m, u, v, w, _n):
    return m * (u * u + v * v + w * w) * 0.5


def normal_cdf(out, x, n):
    for i in prange(n):
        out[i] = 0.5 * math.erfc(x[i] * -0.7071067811865476)


def normal_cdf_numpy(_out, x, _n):
    return special.ndtr(x)


def interpolation(out, x, table, n):
    for i in prange(n):
        at = x[i] * 1024.0
        k = math.floor(at)
        out[i] = table[k] + (at - k) * (table[k + 1] - table[k])


def interpolation_numpy(_out, x, table, _n):
    at = x * 1024.0
    k = at.astype(np.int64)
    low = table[k]
    return low + (at - k) * (table[k + 1] - low)
