#include <math.h>
#include <stdint.h>

void dot(double *out, const double *x, const double *y, int64_t n) {
  double total = 0.0;
  for (int64_t i = 0; i < n; i++) total += x[i] * y[i];
  out[0] = total;
}

void row_maximum(float *out, const float *a, int64_t rows, int64_t columns) {
  for (int64_t i = 0; i < rows; i++, a += columns) {
    float top = a[0];
    for (int64_t j = 1; j < columns; j++)
      if (a[j] > top) top = a[j];
    out[i] = top;
  }
}

void masked_mean(double *out, const double *readings, const uint8_t *missing, int64_t stations, int64_t days) {
  for (int64_t i = 0; i < stations; i++) {
    double sum = 0.0;
    int64_t count = 0;
    for (int64_t at = i * days; at < (i + 1) * days; at++) {
      if (missing[at]) continue;
      sum += readings[at];
      count++;
    }
    out[i] = sum / count;
  }
}

void forces(double (*out)[3], const double (*at)[3], const double *mass, int64_t n, int64_t others) {
  for (int64_t i = 0; i < n; i++) {
    double fx = 0.0, fy = 0.0, fz = 0.0;
    for (int64_t j = 0; j < others; j++) {
      double dx = at[j][0] - at[i][0], dy = at[j][1] - at[i][1], dz = at[j][2] - at[i][2];
      double squared = dx * dx + dy * dy + dz * dz + 1e-4;
      double pull = mass[j] / (squared * sqrt(squared));
      fx += pull * dx, fy += pull * dy, fz += pull * dz;
    }
    out[i][0] = fx, out[i][1] = fy, out[i][2] = fz;
  }
}

void distances(double *out, const double *a, const double *b, int64_t n, int64_t m, int64_t axes) {
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < m; j++) {
      double sum = 0.0;
      for (int64_t k = 0; k < axes; k++) {
        double gap = a[i * axes + k] - b[j * axes + k];
        sum += gap * gap;
      }
      out[i * m + j] = sqrt(sum);
    }
}
