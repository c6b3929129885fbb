from numba import prange
from scipy.linalg import lapack

REGROUPED = {"matrix_vector", "batched_product", "triangular_solve"}


def matrix_vector(out, a, x, rows, columns):
    for i in prange(rows):
        total = 0.0
        for k in range(columns):
            total += a[i, k] * x[k]
        out[i] = total


def matrix_vector_numpy(_out, a, x, *_):
    return a @ x


def batched_product(out, a, b, count, n):
    for m in prange(count):
        for i in range(n):
            for j in range(n):
                out[m, i, j] = 0.0
            for k in range(n):
                factor = a[m, i, k]
                for j in range(n):
                    out[m, i, j] += factor * b[m, k, j]


def batched_product_numpy(_out, a, b, *_):
    return a @ b


def triangular_solve(x, lower, b, rows, _columns):
    for i in range(rows):
        known = 0.0
        for k in range(i):
            known += lower[i, k] * x[k]
        x[i] = (b[i] - known) / lower[i, i]


def triangular_solve_lapack(_x, lower, b, *_):
    return lapack.dtrtrs(lower.T, b, trans=1)[0]


def thomas_batch(x, ratio, below, diagonal, above, right, systems, n):
    for s in prange(systems):
        ratio[s, 0] = above[s, 0] / diagonal[s, 0]
        x[s, 0] = right[s, 0] / diagonal[s, 0]
        for i in range(1, n):
            pivot = diagonal[s, i] - below[s, i] * ratio[s, i - 1]
            ratio[s, i] = above[s, i] / pivot
            x[s, i] = (right[s, i] - below[s, i] * x[s, i - 1]) / pivot
        for i in range(n - 2, -1, -1):
            x[s, i] -= ratio[s, i] * x[s, i + 1]


def thomas_batch_lapack(x, _ratio, below, diagonal, above, right, *_):
    """One call of dgtsv, since the zeros at each system's ends keep them apart. It pivots, and copies its operands."""
    return lapack.dgtsv(below.ravel()[1:], diagonal.ravel(), above.ravel()[:-1], right.ravel())[3].reshape(x.shape)


thomas_single = thomas_batch
thomas_single_lapack = thomas_batch_lapack
