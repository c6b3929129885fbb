#include <complex.h>
#include <math.h>
#include <stdint.h>

void kepler(double *out, const double *mean, const double *eccentricity, int64_t n) {
  for (int64_t i = 0; i < n; i++) {
    double angle = mean[i], step = 1.0;
    while (fabs(step) > 1e-12) {
      step = (angle - eccentricity[i] * sin(angle) - mean[i]) / (1.0 - eccentricity[i] * cos(angle));
      angle -= step;
    }
    out[i] = angle;
  }
}

void collatz(int32_t *out, const int64_t *start, int64_t n) {
  for (int64_t i = 0; i < n; i++) {
    int32_t steps = 0;
    for (int64_t value = start[i]; value != 1; steps++) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
    out[i] = steps;
  }
}

void binary_search(int64_t *out, const double *keys, const double *sorted, int64_t n, int64_t length) {
  for (int64_t i = 0; i < n; i++) {
    int64_t low = 0, high = length;
    while (low < high) {
      int64_t middle = (low + high) / 2;
      if (sorted[middle] < keys[i]) low = middle + 1;
      else high = middle;
    }
    out[i] = low;
  }
}

void julia(int32_t *out, int64_t rows, int64_t columns) {
  double complex c = CMPLX(-0.8, 0.156);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j++) {
      double complex z = CMPLX(3.0 * j / columns - 1.5, 2.0 * i / rows - 1.0);
      int32_t steps = 0;
      for (; steps < 100 && creal(z) * creal(z) + cimag(z) * cimag(z) <= 4.0; steps++) z = z * z + c;
      out[i * columns + j] = steps;
    }
}

static uint64_t rotate(uint64_t x, int k) { return x << k | x >> (64 - k); }

/* xoshiro256++, the generator behind CArray::Rng. */
static double draw(uint64_t s[4]) {
  uint64_t bits = rotate(s[0] + s[3], 23) + s[0], shifted = s[1] << 17;
  s[2] ^= s[0];
  s[3] ^= s[1];
  s[1] ^= s[2];
  s[0] ^= s[3];
  s[2] ^= shifted;
  s[3] = rotate(s[3], 45);
  return (bits >> 11) * 0x1p-53;
}

void monte_carlo(double *out, const int64_t *seeded, int64_t n) {
  uint64_t state[4] = {seeded[0], seeded[1], seeded[2], seeded[3]};
  int64_t hits = 0;
  for (int64_t i = 0; i < n; i++) {
    double x = draw(state), y = draw(state);
    hits += x * x + y * y < 1.0;
  }
  out[0] = (double)hits / n;
}

static int64_t choose(int64_t n, int64_t k) { return k == 0 || k == n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k); }

void recursion(int64_t *out, const int64_t *n, int64_t count) {
  for (int64_t i = 0; i < count; i++) out[i] = choose(n[i], n[i] / 2);
}

void oscillator(double *path, int64_t n) {
  double x = 1.0, v = 0.0;
  for (int64_t i = 0; i < n; i++) {
    v -= 0.001 * (x + 0.01 * v);
    x += 0.001 * v;
    path[i] = x;
  }
}
