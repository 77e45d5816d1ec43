#include "support/heap_fixture.h"

#include "heap/readers.h"
#include "support/new_state.h"
#include "support/random.h"

// Each allocation starts with its size.
typedef struct Prefix {
  _Alignas(16) size_t size_bytes;
} Prefix;

static void *allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
  Fixture *fixture = data;
  Prefix *prefix = memory ? (Prefix *)memory - 1 : NULL;
  if (prefix) assert_int_equal(prefix->size_bytes, old_bytes);
  if (!prefix) old_bytes = 0;
  if (new_bytes && fixture->refuses) {
    fixture->refusals++;
    return NULL;
  }
  fixture->bytes += new_bytes - old_bytes;
  if (!new_bytes) {
    free(prefix);
    return NULL;
  }
  Prefix *moved = realloc(prefix, sizeof *moved + new_bytes);
  moved->size_bytes = new_bytes;
  if (new_bytes > old_bytes) memset((char *)(moved + 1) + old_bytes, 0xa5, new_bytes - old_bytes);
  return moved + 1;
}

int fixture_set_up(void **state) {
  Fixture *fixture = *state = calloc(1, sizeof *fixture);
  fixture->L = new_state_with(allocate, fixture);
  fixture->isolate = fixture->L->isolate;
  fixture->heap = fixture->isolate->heap;
  reader_start(fixture->isolate);  // the tests use the heap as the VM would
  fixture->random = 0x2545f4914f6cdd1d;
  return !lua_checkstack(fixture->L, 200);
}

int fixture_tear_down(void **state) {
  Fixture *fixture = *state;
  assert_heap_is_sound(fixture);
  assert_int_equal(fixture->heap->footprint_bytes, fixture->bytes);
  lua_close(fixture->L);
  assert_int_equal(fixture->bytes, 0);
  free(fixture);
  return 0;
}

uint32_t fixture_random(Fixture *fixture, uint32_t bound) {
  return random_below(&fixture->random, bound);
}

Table *fixture_table(Fixture *fixture) {
  Table *table = table_new(fixture->isolate, 0, 0);
  assert_non_null(table);
  value_store(fixture->L->top++, value_table(table));
  return table;
}

size_t fixture_count(Fixture *fixture) {
  return (size_t)lua_gc(fixture->L, LUA_GCCOUNT) * 1024 + (size_t)lua_gc(fixture->L, LUA_GCCOUNTB);
}

void fixture_step(Fixture *fixture) {
  fixture->heap->step_at_bytes = 0;
  fixture->heap->bytes_after_step = fixture->heap->bytes;
  heap_step(fixture->L);
}

void fixture_begin_major(Fixture *fixture) {
  if (fixture->heap->phase != PHASE_IDLE) return;
  fixture->heap->major_at_bytes = 0;
  fixture_step(fixture);
  assert_int_equal(fixture->heap->phase, PHASE_MARKING);
}

String *fixture_atom(const char *text) { return atom_intern_permanently(text, strlen(text)); }

bool values_are_same(Value a, Value b) {
  if (a.tag != b.tag) return false;
  if (a.tag == TAG_STRING) return string_equal(a.as.string, b.as.string);
  return !tag_has_payload(a.tag) || a.as.bits == b.as.bits;
}
