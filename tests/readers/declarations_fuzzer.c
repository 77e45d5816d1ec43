// The parser of C declarations. A faulty text must declare nothing, and a good one must give types
// whose fields lie inside them.
#include "lib/ffi/declarations.h"
#include "support/fuzzing.h"
#include "vm/foreign/state.h"

static void check_type(lua_State *L, Userdata *type) {
  const ForeignType *layout = foreign_type_of(type);
  assert_true(layout->key && layout->size_bytes <= FOREIGN_SIZE_LIMIT_BYTES);
  assert_true(foreign_type_text(L, type)->length > 0);
  for (int i = 0; foreign_is_record(type) && i < foreign_member_count(type); i++) {
    const ForeignMember *field = foreign_member(type, i);
    uint64_t size_bytes = field->bit_count
                              ? (field->first_bit + field->bit_count + 7U) / 8
                              : foreign_type_of(foreign_member_type(type, i))->size_bytes;
    assert_true(field->offset_bytes + size_bytes <= layout->size_bytes);
    assert_in_range(foreign_find_member(L, type, foreign_member_name(type, i).as.string), 0, i);
  }
}

// Returns how many names the state has.
static int check_names(lua_State *L) {
  int count = 0;
  for (int table = STATE_TAGS; table <= STATE_LINK_NAMES; table++) {
    vm_push(L, value_table(foreign_state_table(L, table)));
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1), count++) {
      if (value_is_foreign_type(L->top[-1])) check_type(L, L->top[-1].as.userdata);
    }
    lua_pop(L, 1);
  }
  return count;
}

static int parse_type(lua_State *L) {
  check_type(L, ffi_check_type(L, 1));
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  const lua_CFunction parsers[] = {ffi_cdef, parse_type};
  for (size_t i = 0; i < COUNT_OF(parsers); i++) {
    lua_State *L = luaL_newstate();
    lua_pushcfunction(L, parsers[i]);
    lua_pushlstring(L, (const char *)bytes, size_bytes);
    bool is_accepted = lua_pcall(L, 1, 0, 0) == LUA_OK;
    if (!is_accepted) assert_non_null(strstr(lua_tostring(L, -1), "' at line "));
    lua_gc(L, LUA_GCCOLLECT);
    assert_true(check_names(L) == 0 || is_accepted);
    fuzz_accepted_count += is_accepted;
    lua_close(L);
  }
  return 0;
}
