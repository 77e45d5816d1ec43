#include "base/counters.h"

static uint64_t values[COUNTER_COUNT];

void counter_add(Counter counter, uint64_t amount) { ADD_RELAXED(values[counter], amount); }

uint64_t counter_value(Counter counter) { return LOAD_RELAXED(values[counter]); }

const char *counter_name(Counter counter) {
#define AS_NAME(id, name, description) name,
  static const char *const names[] = {COUNTERS(AS_NAME)};
#undef AS_NAME
  return names[counter];
}
