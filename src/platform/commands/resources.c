#include "platform/commands/resources.h"

#include <sched.h>
#include <stdio.h>

#include "platform/mappings.h"

size_t resources_core_count(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

size_t resources_resident_bytes(void) {
  size_t pages = 0;
  FILE *file = fopen("/proc/self/statm", "re");
  if (!file) return 0;
  bool is_read = fscanf(file, "%*u %zu", &pages) == 1;
  fclose(file);
  return is_read ? pages * mapping_page_bytes() : 0;
}
