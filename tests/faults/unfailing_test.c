// lua_getmetatable() and lua_tolstring() may need memory, but do not raise even if malloc() fails.
// Nothing protects these calls, so an error would end the trial.
#include "faults/injection.h"
#include "heap/collector.h"
#include "heap/readers.h"
#include "heap/stand_ins.h"
#include "heap/table.h"
#include "heap/type_record.h"

enum { OBJECT_COUNT = 500, CLASS_COUNT = 60, MOST_LOOKUPS = 1000 };

// Pushes a class, and then `count` objects that have its stand-in.
static void push_objects(lua_State *L, int count) {
  READING(L->isolate);
  REQUIRE(lua_checkstack(L, 2 * count + LUA_MINSTACK));
  lua_newtable(L);
  Table *metatable = NULL;
  for (int i = 0; !metatable_is_stand_in(metatable); i++) {
    REQUIRE(i < MOST_LOOKUPS);
    heap_step(L);
    metatable = stand_in_or_metatable(L->isolate, L->top[-1]);
  }
  for (int i = 0; i < count; i++) {
    lua_newtable(L);
    REQUIRE(table_set_metatable(L->isolate, L->top[-1].as.table, metatable) == STORE_DONE);
  }
}

static void require_refused(lua_State *L, int metatable, const char *source) {
  REQUIRE(luaL_loadstring(L, source) == LUA_OK);
  lua_pushvalue(L, metatable);
  REQUIRE(lua_pcall(L, 1, 0, 0) == LUA_ERRMEM);
  lua_pop(L, 1);
}

static int get_metatables(void *lent_count) {
  lua_State *L = host_open();
  push_objects(L, OBJECT_COUNT);
  fault_arm();
  for (int object = 2; object < 2 + OBJECT_COUNT; object++) REQUIRE(lua_getmetatable(L, object));
  fault_disarm();
  int last = lua_gettop(L);
  if (metatable_is_stand_in(L->top[-1].as.table)) {
    ++*(int *)lent_count;
    require_refused(L, last, "(...).__index = nil");
    require_refused(L, last, "(...).__call = print");
    require_refused(L, last, "(...)[true] = 1");
    require_refused(L, last, "table.insert(..., 1)");
    require_refused(L, last, "setmetatable(..., {})");
    // With memory again, the object gets a metatable of its own.
    REQUIRE(lua_getmetatable(L, 1 + OBJECT_COUNT) && !lua_rawequal(L, -1, last));
  }
  for (int metatable = last; metatable > last - OBJECT_COUNT; metatable--) {
    REQUIRE(lua_getfield(L, metatable, "__index") == LUA_TTABLE && lua_rawequal(L, -1, 1));
    lua_pop(L, 1);
  }
  lua_close(L);
  return TRIAL_CARRIED_ON;
}

static void a_stand_in_is_lent_and_refuses_stores(void **state) {
  (void)state;
  int *lent_count = trial_shared_memory(sizeof *lent_count);
  faults_try_each(FAULT_PROCESS_MEMORY, &(Trials){get_metatables, NULL, lent_count});
  assert_true(*lent_count > 0);
}

// When an object gains heirs of its own, its stand-in is in their chain and has to become a type.
static int link_through_stand_ins(void *unlinked_count) {
  lua_State *L = host_open();
  for (int i = 0; i < CLASS_COUNT; i++) push_objects(L, 1);
  for (int object = 2; object <= 2 * CLASS_COUNT; object += 2) {
    READING(L->isolate);
    fault_arm();
    bool is_linked = type_link_forwarders(L->isolate->heap, L->base[object - 1].as.table, false);
    fault_disarm();
    *(int *)unlinked_count += !is_linked;
  }
  for (int object = 2; object <= 2 * CLASS_COUNT; object += 2) {
    // This is what lua_getmetatable() pushes when it lends.
    lua_pushnil(L);
    value_store(L->top - 1, value_table(L->base[object - 1].as.table->metatable));
    require_refused(L, lua_gettop(L), "(...).__index = nil");
    lua_pop(L, 1);
  }
  lua_close(L);
  return TRIAL_CARRIED_ON;
}

static void a_stand_in_that_could_not_become_a_type_still_refuses_stores(void **state) {
  (void)state;
  int *unlinked_count = trial_shared_memory(sizeof *unlinked_count);
  faults_try_each(FAULT_PROCESS_MEMORY, &(Trials){link_through_stand_ins, NULL, unlinked_count});
  assert_true(*unlinked_count > 0);
}

enum { TEXT_LENGTH = 100003 };

static int read_outgrown_text(void *keeps_longer) {
  lua_State *L = host_open();
  REQUIRE(host_try(L,
                   "local s = ('x'):rep(100000) for i = 1, 3 do s = s .. 'x' end\n"
                   "return s, s .. 'y'"));
  lua_settop(L, keeps_longer ? 2 : 1);
  size_t length;
  fault_arm();
  const char *text = lua_tolstring(L, 1, &length);
  fault_disarm();
  REQUIRE(length == TEXT_LENGTH && strspn(text, "x") == length);
  if (keeps_longer) {
    REQUIRE(lua_tostring(L, 2)[length] == 'y');
  } else {
    lua_pushliteral(L, "z");
    lua_pushvalue(L, 1);
    lua_insert(L, -2);
    lua_concat(L, 2);
    REQUIRE(text[length] == '\0' && lua_tostring(L, 1) == text);
  }
  lua_close(L);
  return TRIAL_CARRIED_ON;
}

static void a_string_needs_no_copy_once_its_successors_are_dead(void **state) {
  (void)state;
  Tally tally = faults_try_each(FAULT_PROCESS_MEMORY, &(Trials){read_outgrown_text});
  assert_true(tally.strike_count > 0);
}

static void one_that_cannot_be_copied_still_gives_its_bytes(void **state) {
  Tally tally = faults_try_each(FAULT_PROCESS_MEMORY, &(Trials){read_outgrown_text, NULL, state});
  assert_true(tally.strike_count > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_stand_in_is_lent_and_refuses_stores),
      cmocka_unit_test(a_stand_in_that_could_not_become_a_type_still_refuses_stores),
      cmocka_unit_test(a_string_needs_no_copy_once_its_successors_are_dead),
      cmocka_unit_test(one_that_cannot_be_copied_still_gives_its_bytes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
