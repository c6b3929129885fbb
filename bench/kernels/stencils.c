#include <stdint.h>
#include <stdlib.h>

void seven_point(double *out, const double *u, int64_t planes, int64_t rows, int64_t columns) {
  int64_t plane = rows * columns;
  for (int64_t i = 1; i < planes - 1; i++)
    for (int64_t j = 1; j < rows - 1; j++)
      for (int64_t k = 1; k < columns - 1; k++) {
        int64_t at = i * plane + j * columns + k;
        const double *w = u + at;
        out[at] = w[-plane] + w[plane] + w[-columns] + w[columns] + w[-1] + w[1] - 6.0 * w[0];
      }
}

void sobel(uint8_t *out, const uint8_t *image, int64_t rows, int64_t columns) {
  for (int64_t i = 1; i < rows - 1; i++) {
    const uint8_t *b = image + i * columns, *a = b - columns, *c = b + columns;
    for (int64_t j = 1; j < columns - 1; j++) {
      int across = a[j + 1] + 2 * b[j + 1] + c[j + 1] - a[j - 1] - 2 * b[j - 1] - c[j - 1];
      int down = c[j - 1] + 2 * c[j] + c[j + 1] - a[j - 1] - 2 * a[j] - a[j + 1];
      int edge = abs(across) + abs(down);
      out[i * columns + j] = edge < 255 ? edge : 255;
    }
  }
}

void median(double *out, const double *image, int64_t rows, int64_t columns) {
  for (int64_t i = 1; i < rows - 1; i++)
    for (int64_t j = 1; j < columns - 1; j++) {
      double near[9];
      for (int n = 0; n < 9; n++) {
        double cell = image[(i + n / 3 - 1) * columns + j + n % 3 - 1];
        int k = n;
        for (; k > 0 && near[k - 1] > cell; k--) near[k] = near[k - 1];
        near[k] = cell;
      }
      out[i * columns + j] = near[4];
    }
}

void convolution(double *out, const double *signal, const double *taps, int64_t n, int64_t width) {
  for (int64_t i = 0; i < n; i++) {
    double sum = 0.0;
    for (int64_t k = 0; k < width; k++) sum += taps[k] * signal[i + k];
    out[i] = sum;
  }
}

void heat(double *u, double *v, int64_t n, int64_t passes) {
  for (int64_t pass = 0; pass < passes; pass++) {
    for (int64_t i = 1; i < n - 1; i++) v[i] = u[i] + 0.2 * (u[i - 1] - 2.0 * u[i] + u[i + 1]);
    for (int64_t i = 1; i < n - 1; i++) u[i] = v[i] + 0.2 * (v[i - 1] - 2.0 * v[i] + v[i + 1]);
  }
}
