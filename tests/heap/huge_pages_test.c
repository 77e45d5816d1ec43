// Large tables ask for huge pages. Userdata never do, since their owner may touch little of them.
#include <sys/mman.h>

#include "model/table.h"
#include "model/thread.h"
#include "support/host.h"

// By the flags that the kernel lists for the mapping.
static bool wants_huge_pages(const void *address) {
  FILE *maps = fopen("/proc/self/smaps", "r");
  if (!maps) return false;
  bool is_inside = false, is_wanted = false;
  for (char line[512], *rest; fgets(line, sizeof line, maps);) {
    uintptr_t start = strtoul(line, &rest, 16);
    if (*rest == '-') {
      is_inside = (uintptr_t)address >= start && (uintptr_t)address < strtoul(rest + 1, NULL, 16);
    }
    is_wanted |= is_inside && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " hg");
  }
  fclose(maps);
  return is_wanted;
}

// Some kernels have no huge pages, and an emulator drops the advice.
static bool advice_shows(void) {
  enum { SIZE_BYTES = 4 << 20 };
  void *block = mmap(NULL, SIZE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  bool shows = madvise(block, SIZE_BYTES, MADV_HUGEPAGE) == 0 && wants_huge_pages(block);
  munmap(block, SIZE_BYTES);
  return shows;
}

static void only_tables_ask(void **state) {
  lua_State *L = *state;
  if (!advice_shows()) skip();
  void *data;
  lua_Alloc allocate = lua_getallocf(L, &data);
  for (size_t size_bytes = 1 << 20; size_bytes <= 64 << 20; size_bytes *= 4) {
    assert_false(wants_huge_pages((char *)lua_newuserdatauv(L, size_bytes, 1) + size_bytes / 2));
    // Modules take the buffers of their userdata from the state's allocator.
    char *buffer = allocate(data, NULL, 0, size_bytes);
    assert_false(wants_huge_pages(buffer + size_bytes / 2));
    allocate(data, buffer, size_bytes, 0);
  }
  lua_createtable(L, 1 << 20, 0);
  assert_true(wants_huge_pages(L->top[-1].as.table->array));
}

int main(void) {
  const struct CMUnitTest tests[] = {HOST_TEST(only_tables_ask)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
