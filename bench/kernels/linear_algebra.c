#include <stdint.h>

static double inner(const double *x, const double *y, int64_t n) {
  double sum = 0.0;
  for (int64_t k = 0; k < n; k++) sum += x[k] * y[k];
  return sum;
}

void matrix_vector(double *out, const double *a, const double *x, int64_t rows, int64_t columns) {
  for (int64_t i = 0; i < rows; i++) out[i] = inner(a + i * columns, x, columns);
}

/* In the i, k, j order, which the compiler vectorises. */
void batched_product(double *out, const double *a, const double *b, int64_t count, int64_t n) {
  for (int64_t m = 0; m < count; m++, out += n * n, a += n * n, b += n * n)
    for (int64_t i = 0; i < n; i++) {
      for (int64_t j = 0; j < n; j++) out[i * n + j] = 0.0;
      for (int64_t k = 0; k < n; k++) {
        double factor = a[i * n + k];
        for (int64_t j = 0; j < n; j++) out[i * n + j] += factor * b[k * n + j];
      }
    }
}

void triangular_solve(double *x, const double *lower, const double *b, int64_t rows, int64_t columns) {
  for (int64_t i = 0; i < rows; i++) x[i] = (b[i] - inner(lower + i * columns, x, i)) / lower[i * columns + i];
}

void thomas_batch(double *x, double *ratio, const double *below, const double *diagonal, const double *above,
                  const double *right, int64_t systems, int64_t n) {
  for (int64_t first = 0; first < systems * n; first += n) {
    ratio[first] = above[first] / diagonal[first];
    x[first] = right[first] / diagonal[first];
    for (int64_t i = first + 1; i < first + n; i++) {
      double pivot = diagonal[i] - below[i] * ratio[i - 1];
      ratio[i] = above[i] / pivot;
      x[i] = (right[i] - below[i] * x[i - 1]) / pivot;
    }
    for (int64_t i = first + n - 2; i >= first; i--) x[i] -= ratio[i] * x[i + 1];
  }
}

void thomas_single(double *x, double *ratio, const double *below, const double *diagonal, const double *above,
                   const double *right, int64_t systems, int64_t n) {
  thomas_batch(x, ratio, below, diagonal, above, right, systems, n);
}
