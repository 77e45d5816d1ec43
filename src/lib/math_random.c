// The generator is xoshiro256** (Blackman and Vigna, 2018).
#include "lib/math_random.h"

#include <time.h>

#include "lib/direct.h"

static uint64_t rotate_left(uint64_t bits, int distance) {
  return bits << distance | bits >> (64 - distance);
}

static ALWAYS_INLINE uint64_t next_bits(Isolate *isolate) {
  uint64_t *state = isolate->libraries.random_state;
  uint64_t a = state[0], b = state[1], c = state[2], d = state[3];
  state[0] = a ^ b ^ d;
  state[1] = a ^ b ^ c;
  state[2] = a ^ c ^ b << 17;
  state[3] = rotate_left(b ^ d, 45);
  return rotate_left(b * 5, 7) * 9;
}

static void set_seed(Isolate *isolate, const int64_t seed[static 2]) {
  enum { NEVER_ALL_ZERO = 0xff, WARM_UP_ROUNDS = 16 };
  uint64_t state[] = {(uint64_t)seed[0], NEVER_ALL_ZERO, (uint64_t)seed[1], 0};
  memcpy(isolate->libraries.random_state, state, sizeof state);
  for (int i = 0; i < WARM_UP_ROUNDS; i++) next_bits(isolate);
}

void random_seed_afresh(Isolate *isolate, int64_t seed[static 2]) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  seed[0] = now.tv_sec * 1000000000 + now.tv_nsec;
  seed[1] = (int64_t)(uintptr_t)isolate;
  set_seed(isolate, seed);
  isolate->libraries.has_chosen_seed = false;
}

int math_randomseed(lua_State *L) {
  int64_t seed[2];
  if (argument_count(L) == 0) {
    random_seed_afresh(L->isolate, seed);
  } else {
    seed[0] = check_integer(L, 1);
    seed[1] = optional_integer(L, 2, 0);
    set_seed(L->isolate, seed);
    L->isolate->libraries.has_chosen_seed = true;
  }
  vm_push(L, value_integer(seed[0]));
  return 1 + return_integer(L, seed[1]);
}

static double float_from(uint64_t bits) { return (double)(int64_t)(bits >> 11) * 0x1p-53; }

// Drawing again until the low bits are in range leaves no bias.
static ALWAYS_INLINE int64_t integer_from(Isolate *isolate, uint64_t bits, int64_t least,
                                          int64_t greatest) {
  uint64_t span = (uint64_t)greatest - (uint64_t)least;
  uint64_t mask = span ? UINT64_MAX >> __builtin_clzll(span) : 0;
  while ((bits & mask) > span) bits = next_bits(isolate);
  return integer_add(least, (int64_t)(bits & mask));
}

double direct_random_float(Isolate *isolate) { return float_from(next_bits(isolate)); }

int64_t direct_random_integer(Isolate *isolate, int64_t least, int64_t greatest) {
  return integer_from(isolate, next_bits(isolate), least, greatest);
}

int builtin_math_random(lua_State *L) {
  uint64_t bits = next_bits(L->isolate);
  int count = argument_count(L);
  if (count == 0) return return_float(L, float_from(bits));
  if (count > 2) library_error(L, "wrong number of arguments");
  int64_t least = count == 2 ? check_integer(L, 1) : 1;
  int64_t greatest = check_integer(L, count);
  if (count == 1 && greatest == 0) return return_integer(L, (int64_t)bits);
  check_argument(L, least <= greatest, 1, "interval is empty");
  return return_integer(L, integer_from(L->isolate, bits, least, greatest));
}
