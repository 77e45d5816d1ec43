// A library for the tests of calls and callbacks to load with `ffi.load`.
#include <errno.h>

int callees_counter = 5;
const double callees_constants[2] = {0.5, 1.5};

int callees_count(void) { return ++callees_counter; }

int callees_exchange_errno(int number) {
  int before = errno;
  errno = number;
  return before;
}

// Sets `errno` for the callback, and returns what that leaves there.
int callees_errno_around(void (*callback)(void)) {
  errno = 7;
  callback();
  return errno;
}

static int (*stored)(int);
void callees_store(int (*callback)(int)) { stored = callback; }
int callees_call_stored(int number) { return number < 0 ? number : stored(number); }

_Complex float callees_swap(_Complex float number) {
  return __builtin_complex(__imag__ number, __real__ number);
}

// On x86-64 the struct takes the last integer register, and the second for floats.
typedef struct {
  long whole;
  double part;
} Mixed;

double callees_add_mixed(double first, long a, long b, long c, long d, long e, Mixed mixed) {
  return first + (double)(a + b + c + d + e + mixed.whole) + mixed.part;
}
