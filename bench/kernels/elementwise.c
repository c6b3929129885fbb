#include <math.h>
#include <stdint.h>

void saxpy(float *y, const float *x, int64_t n) {
  for (int64_t i = 0; i < n; i++) y[i] += 2.5f * x[i];
}

void polynomial(double *out, const double *xs, int64_t n) {
  for (int64_t i = 0; i < n; i++) {
    double x = xs[i];
    double tail = 1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040 + x * (1.0 / 40320)));
    out[i] = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * tail))));
  }
}

void mix(int16_t *out, const int16_t *a, const int16_t *b, int64_t n) {
  for (int64_t i = 0; i < n; i++) {
    int level = (a[i] * 200 + b[i] * 120) >> 8;
    out[i] = level < -32768 ? -32768 : level > 32767 ? 32767 : level;
  }
}

void kinetic_energy(double *out, const double *m, const double *u, const double *v, const double *w, int64_t n) {
  for (int64_t i = 0; i < n; i++) out[i] = m[i] * (u[i] * u[i] + v[i] * v[i] + w[i] * w[i]) * 0.5;
}

void normal_cdf(double *out, const double *x, int64_t n) {
  for (int64_t i = 0; i < n; i++) out[i] = 0.5 * erfc(x[i] * -0.7071067811865476);
}

void interpolation(double *out, const double *x, const double *table, int64_t n) {
  for (int64_t i = 0; i < n; i++) {
    double at = x[i] * 1024.0;
    int64_t k = (int64_t)floor(at);
    out[i] = table[k] + (at - k) * (table[k + 1] - table[k]);
  }
}
