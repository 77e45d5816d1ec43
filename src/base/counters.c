#include "base/counters.h"

#include <inttypes.h>
#include <stdio.h>

static uint64_t values[COUNTER_COUNT];

void counter_add(Counter counter, uint64_t amount) { ADD_RELAXED(values[counter], amount); }

uint64_t counter_value(Counter counter) { return LOAD_RELAXED(values[counter]); }

const char *counter_name(Counter counter) {
#define AS_NAME(id, name, description) name,
  static const char *const names[] = {COUNTERS(AS_NAME)};
#undef AS_NAME
  return names[counter];
}

void counters_print(void) {
  for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
    fprintf(stderr, "%s %" PRIu64 "\n", counter_name(counter), counter_value(counter));
  }
}
