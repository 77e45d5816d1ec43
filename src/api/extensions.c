// What apolune.h adds to the standard API.
#include <string.h>

#include "apolune.h"
#include "base/counters.h"

const char *apolune_version(void) { return APOLUNE_VERSION; }

int apolune_counter(const char *name, uint64_t *value) {
  for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
    if (strcmp(counter_name(counter), name) != 0) continue;
    *value = counter_value(counter);
    return 1;
  }
  return 0;
}

const char *apolune_countername(int index) {
  return index >= 0 && index < COUNTER_COUNT ? counter_name((Counter)index) : NULL;
}
