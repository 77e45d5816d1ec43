#include "model/code_space.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "model/code.h"
#include "model/runtime.h"

_Static_assert(MACHINE_FRAME_BYTES == sizeof(MachineFrame), "the unwind table must agree");

// A page's units fill one word of the map.
enum { UNIT_BYTES = CODE_UNIT_BYTES, UNITS_PER_PAGE = CODE_PAGE_BYTES / UNIT_BYTES };
_Static_assert(UNITS_PER_PAGE == 64, "the map has words of 64 bits");
enum { PAGE_COUNT = CODE_SPACE_BYTES / CODE_PAGE_BYTES };

// Under LOCK_CODE.
typedef struct CodeSpace {
  size_t search_from_unit;
  uint64_t used_units[PAGE_COUNT];
} CodeSpace;

char *code_space_start(void) {
#if APOLUNE_HAS_JIT
  extern __attribute__((visibility("hidden"))) char code_space_bytes[];
  return code_space_bytes;
#else
  return NULL;
#endif
}

bool code_space_open(void) {
  return mmap(code_space_start(), CODE_SPACE_BYTES, PROT_READ | PROT_EXEC,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static size_t unit_count(size_t size_bytes) { return (size_bytes + UNIT_BYTES - 1) / UNIT_BYTES; }

static void flip_units(CodeSpace *space, size_t first, size_t count) {
  for (size_t unit = first; unit < first + count; unit++) {
    space->used_units[unit / UNITS_PER_PAGE] ^= (uint64_t)1 << unit % UNITS_PER_PAGE;
  }
}

// The first of `count` free units from `unit` on, or 0.
static size_t find_units(const CodeSpace *space, size_t unit, size_t count) {
  for (size_t run = 0; unit < (size_t)PAGE_COUNT * UNITS_PER_PAGE; unit++) {
    uint64_t page = space->used_units[unit / UNITS_PER_PAGE];
    run = page >> unit % UNITS_PER_PAGE & 1 ? 0 : run + 1;
    if (run == count) return unit + 1 - count;
    if (page == UINT64_MAX) unit |= UNITS_PER_PAGE - 1;
  }
  return 0;
}

uint32_t code_space_allocate(size_t size_bytes) {
  size_t count = unit_count(size_bytes), first = 0, lowest = unit_count(CODE_ROUTINES_BYTES);
  if (!memory_charge(MEMORY_CODE, size_bytes)) return 0;
  runtime_lock(LOCK_CODE);
  if (!runtime.code_space) runtime.code_space = memory_allocate(MEMORY_CODE, sizeof(CodeSpace));
  CodeSpace *space = runtime.code_space;
  if (space) {
    first = find_units(space, MAXIMUM(space->search_from_unit, lowest), count);
    if (!first) first = find_units(space, lowest, count);
  }
  if (first) {
    flip_units(space, first, count);
    space->search_from_unit = first + count;
  }
  runtime_unlock(LOCK_CODE);
  if (!first) memory_refund(MEMORY_CODE, size_bytes);
  return (uint32_t)(first * UNIT_BYTES);
}

void code_space_free(uint32_t offset, size_t size_bytes) {
  memory_refund(MEMORY_CODE, size_bytes);
  runtime_lock(LOCK_CODE);
  CodeSpace *space = runtime.code_space;
  flip_units(space, offset / UNIT_BYTES, unit_count(size_bytes));
  space->search_from_unit = MINIMUM(space->search_from_unit, offset / UNIT_BYTES);
  for (size_t page = offset / CODE_PAGE_BYTES; page * CODE_PAGE_BYTES < offset + size_bytes;
       page++) {
    if (space->used_units[page]) continue;
    madvise(code_space_start() + page * CODE_PAGE_BYTES, CODE_PAGE_BYTES, MADV_DONTNEED);
  }
  runtime_unlock(LOCK_CODE);
}

bool code_space_write(uint32_t offset, const void *bytes, size_t size_bytes) {
  size_t before_bytes = offset % CODE_PAGE_BYTES, end = before_bytes + size_bytes;
  size_t span_bytes = ROUND_UP(end, CODE_PAGE_BYTES);
  char *pages = code_space_start() + offset - before_bytes;
  char *copy = mmap(NULL, span_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return false;
  memcpy(copy + before_bytes, bytes, size_bytes);

  runtime_lock(LOCK_CODE);
  memcpy(copy, pages, before_bytes);
  memcpy(copy + end, pages + end, span_bytes - end);
  bool is_written =
      mprotect(copy, span_bytes, PROT_READ | PROT_EXEC) == 0 &&
      mremap(copy, span_bytes, span_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pages) != MAP_FAILED;
  runtime_unlock(LOCK_CODE);

  if (!is_written) munmap(copy, span_bytes);
  return is_written;
}
