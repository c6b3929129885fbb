import numpy as np
from numba import prange
from scipy import ndimage

REGROUPED = {"convolution"}


def seven_point(out, u, planes, rows, columns):
    for i in prange(1, planes - 1):
        for j in range(1, rows - 1):
            for k in range(1, columns - 1):
                around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                out[i, j, k] = around + u[i, j, k - 1] + u[i, j, k + 1] - 6.0 * u[i, j, k]


def seven_point_numpy(out, u, *_):
    m = slice(1, -1)
    around = u[:-2, m, m] + u[2:, m, m] + u[m, :-2, m] + u[m, 2:, m]
    out[m, m, m] = around + u[m, m, :-2] + u[m, m, 2:] - 6.0 * u[m, m, m]


def sobel(out, image, rows, columns):
    for i in prange(1, rows - 1):
        a, b, c = image[i - 1], image[i], image[i + 1]
        for j in range(1, columns - 1):
            across = np.int32(a[j + 1] + 2 * b[j + 1] + c[j + 1]) - np.int32(a[j - 1] + 2 * b[j - 1] + c[j - 1])
            down = np.int32(c[j - 1] + 2 * c[j] + c[j + 1]) - np.int32(a[j - 1] + 2 * a[j] + a[j + 1])
            out[i, j] = min(abs(across) + abs(down), 255)


def sobel_numpy(out, image, *_):
    wide = image.astype(np.int16)
    columns = wide[:-2] + 2 * wide[1:-1] + wide[2:]
    rows = wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:]
    out[1:-1, 1:-1] = np.minimum(abs(columns[:, 2:] - columns[:, :-2]) + abs(rows[2:] - rows[:-2]), 255)


def median(out, image, rows, columns):
    for i in prange(1, rows - 1):
        near = np.empty(9)
        for j in range(1, columns - 1):
            for n in range(9):
                cell = image[np.int64(i) + n // 3 - 1, j + n % 3 - 1]
                k = n
                while k > 0 and near[k - 1] > cell:
                    near[k] = near[k - 1]
                    k -= 1
                near[k] = cell
            out[i, j] = near[4]


def median_numpy(out, image, *_):
    out[1:-1, 1:-1] = ndimage.median_filter(image, 3)[1:-1, 1:-1]


def convolution(out, signal, taps, n, width):
    for i in prange(n):
        window = signal[i:]
        total = 0.0
        for k in range(width):
            total += taps[k] * window[k]
        out[i] = total


def convolution_numpy(_out, signal, taps, *_):
    return np.correlate(signal, taps)


def heat(u, v, n, passes):
    for _ in range(passes):
        for i in prange(1, n - 1):
            v[i] = u[i] + 0.2 * (u[i - 1] - 2.0 * u[i] + u[i + 1])
        for i in prange(1, n - 1):
            u[i] = v[i] + 0.2 * (v[i - 1] - 2.0 * v[i] + v[i + 1])


def heat_numpy(u, v, _n, passes):
    for _ in range(passes):
        v[1:-1] = u[1:-1] + 0.2 * (u[:-2] - 2.0 * u[1:-1] + u[2:])
        u[1:-1] = v[1:-1] + 0.2 * (v[:-2] - 2.0 * v[1:-1] + v[2:])
