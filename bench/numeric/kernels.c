// kernels NAME: the kernels of kernels.lua, as one would write them in C. Arrays start at 1, as
// they do there.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the process ends after one kernel.

// It keeps the sizes from the compiler, which would otherwise make code for just those.
static volatile int one = 1;

static double **make_matrix(int n) {
  double **rows = calloc(n + 1, sizeof *rows);
  for (int i = 1; i <= n; i++) rows[i] = calloc(n + 1, sizeof **rows);
  return rows;
}

static double matmul(void) {
  int n = 400 * one;
  double **a = make_matrix(n), **b = make_matrix(n), **c = make_matrix(n);
  for (int i = 1; i <= n; i++) {
    for (int j = 1; j <= n; j++) {
      a[i][j] = (i + j) % 7 + 0.5;
      b[i][j] = (i * j) % 5 + 0.25;
    }
  }
  for (int round = 0; round < 2; round++) {
    for (int i = 1; i <= n; i++) {
      for (int k = 1; k <= n; k++) {
        double x = a[i][k], *ci = c[i], *bk = b[k];
        for (int j = 1; j <= n; j++) ci[j] += x * bk[j];
      }
    }
  }
  return c[17][33] + c[n][n];
}

static double stencil(void) {
  int n = 256 * one;
  double *a = calloc(n * n + 1, sizeof *a), *b = calloc(n * n + 1, sizeof *b);
  for (int i = 1; i <= n * n; i++) a[i] = i % 11;
  for (int round = 0; round < 800; round++) {
    for (int y = 1; y <= n - 2; y++) {
      for (int x = 2; x <= n - 1; x++) {
        int p = y * n + x;
        b[p] = 0.25 * (a[p - 1] + a[p + 1] + a[p - n] + a[p + n]);
      }
    }
    double *swapped = a;
    a = b;
    b = swapped;
  }
  return a[n * 100 + 100] * 1e6;
}

static double lcs(void) {
  int n = 7000 * one;
  long seed = 1, *s = calloc(n + 2, sizeof *s), *t = calloc(n + 2, sizeof *t);
  long *previous = calloc(n + 2, sizeof *previous), *current = calloc(n + 2, sizeof *current);
  for (int i = 1; i <= n; i++) {
    seed = seed * 16807 % 2147483647;
    s[i] = seed % 4;
    seed = seed * 16807 % 2147483647;
    t[i] = seed % 4;
  }
  for (int i = 1; i <= n; i++) {
    for (int j = 1; j <= n; j++) {
      current[j + 1] = s[i] == t[j]                   ? previous[j] + 1
                       : previous[j + 1] > current[j] ? previous[j + 1]
                                                      : current[j];
    }
    long *swapped = previous;
    previous = current;
    current = swapped;
  }
  return (double)previous[n + 1];
}

static double sieve(void) {
  int n = 2000000 * one, count = 0;
  char *flags = malloc(n + 1);
  for (int round = 0; round < 15; round++) {
    for (int i = 1; i <= n; i++) flags[i] = 1;
    for (int i = 2; i <= n; i++) {
      if (!flags[i]) continue;
      count++;
      for (int j = i + i; j <= n; j += i) flags[j] = 0;
    }
  }
  return count;
}

typedef struct Particle {
  double x, y, vx, vy;
} Particle;

static double particles(void) {
  int n = 500 * one;
  Particle *p = calloc(n + 1, sizeof *p);
  for (int i = 1; i <= n; i++) p[i] = (Particle){.x = i % 23, .y = i % 19 + 0.5 * i};
  for (int round = 0; round < 100; round++) {
    for (int i = 1; i <= n; i++) {
      double fx = 0, fy = 0;
      for (int j = 1; j <= n; j++) {
        double dx = p[j].x - p[i].x, dy = p[j].y - p[i].y;
        double d = dx * dx + dy * dy + 1, f = 1 / (d * sqrt(d));
        fx += dx * f;
        fy += dy * f;
      }
      p[i].vx += fx * 0.01;
      p[i].vy += fy * 0.01;
    }
    for (int i = 1; i <= n; i++) {
      p[i].x += p[i].vx * 0.01;
      p[i].y += p[i].vy * 0.01;
    }
  }
  return p[7].x * 1e6;
}

// NOLINTEND(clang-analyzer-unix.Malloc)

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    double (*run)(void);
  } kernels[] = {{"matmul", matmul},
                 {"stencil", stencil},
                 {"lcs", lcs},
                 {"sieve", sieve},
                 {"particles", particles}};
  for (size_t i = 0; argc == 2 && i < sizeof kernels / sizeof *kernels; i++) {
    if (!strcmp(argv[1], kernels[i].name)) return printf("%.0f\n", kernels[i].run()) < 0;
  }
  return fputs("usage: kernels matmul|stencil|lcs|sieve|particles\n", stderr), 2;
}
