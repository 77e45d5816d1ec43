// The memory limits of a state and of the process.
#include "support/host.h"
#include "support/new_state.h"

enum { LIMIT_BYTES = 1 << 20 };

static const char OVER_LIMIT[] = "not enough memory: memory limit reached";

static void assert_fails(lua_State *L, const char *source, const char *message) {
  assert_int_equal(luaL_loadstring(L, source), LUA_OK);
  int status = lua_pcall(L, 0, 0, 0);
  assert_string_equal(lua_tostring(L, -1), message);
  assert_int_equal(status, LUA_ERRMEM);
  lua_pop(L, 1);
}

typedef struct Usage {
  size_t bytes;
  size_t peak_bytes;
} Usage;

static void *allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
  Usage *usage = data;
  usage->bytes += new_bytes - (memory ? old_bytes : 0);
  if (usage->bytes > usage->peak_bytes) usage->peak_bytes = usage->bytes;
  if (new_bytes) return realloc(memory, new_bytes);
  free(memory);
  return NULL;
}

static void every_kind_of_growth_meets_the_limit(void **state) {
  static const char *const sources[] = {
      "local t = {} for i = 1, 1e9 do t[i] = i end",
      "local t = {} for i = 1, 1e9 do t['key' .. i] = true end",
      "local list for _ = 1, 1e9 do list = { list } end",
      "local f for _ = 1, 1e9 do local inner = f; f = function() return inner end end",
      "local s = 'x' for _ = 1, 100 do s = s .. s end",
      "return ('x'):rep(1 << 30)",
      "return ('x'):rep(1000):gsub('.', ('y'):rep(100000))",
      "return table.unpack({}, 1, 900000)",
      "local function deep() return 1 + deep() end deep()",
      "local t = {} for i = 1, 1e9 do t[i] = coroutine.create(print) end",
      "local t = {} for i = 1, 1e9 do t[i] = assert(load('return ' .. i)) end",
      "error(select(2, load(function() return (' '):rep(1000) end)), 0)",
  };
  Usage usage = {0};
  lua_State *L = new_state_with(allocate, &usage);
  luaL_openlibs(L);
  apolune_setmemorylimit(L, LIMIT_BYTES);
  for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
    print_message("%s\n", sources[i]);
    uint64_t errors = host_counter("limits.memory");
    assert_int_equal(luaL_loadstring(L, sources[i]), LUA_OK);
    assert_int_not_equal(lua_pcall(L, 0, 0, 0), LUA_OK);
    assert_non_null(strstr(lua_tostring(L, -1), OVER_LIMIT));
    lua_pop(L, 1);
    assert_true(host_counter("limits.memory") > errors);
    assert_runs(L, "assert(#('x'):rep(500000) == 500000)");
    assert_runs(*state, "assert(#('x'):rep(5000000) == 5000000)");
  }
  assert_in_range(usage.peak_bytes, LIMIT_BYTES * 9 / 10, LIMIT_BYTES);
  lua_close(L);
}

static void garbage_does_not_count(void **state) {
  lua_State *L = *state;
  apolune_setmemorylimit(L, LIMIT_BYTES);
  assert_runs(
      L,
      "local kept = {} for i = 1, 5000 do kept[i] = { i } end "
      "local finalized = { __gc = function() end } "
      "for i = 1, 50000 do kept[i % 100 + 1] = setmetatable({ ('x'):rep(100) }, finalized) end "
      "collectgarbage 'stop' for i = 1, 100 do kept[1] = ('x'):rep(100000) end");
}

// Each source keeps a little of its own for each number, and through that much of the process's.
static void names_and_layouts_count_while_they_are_kept(void **state) {
  static const char *const sources[] = {
      "kept[n] = make('return {' .. list(\"'%040d',\", n * 100) .. '}')()",
      "kept[n] = make_record(n)",
      ("kept[n] = make('return (...).absent' .. n) kept[n](make_record(n)) "
       "for _, read in ipairs(kept) do read {} end"),
  };
  (void)state;
  for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
    lua_State *L = host_open();
    apolune_usecache(L, false);
    apolune_setmemorylimit(L, LIMIT_BYTES);
    assert_runs(L,
                "kept = {} function make(text) local f, e = load(text) return f or error(e, 0) end "
                "function list(pattern, base) local items = {} "
                "  for i = 1, 60 do items[i] = pattern:format(base + i) end "
                "  return table.concat(items) end "
                "function make_record(n) "
                "  return make('return {own' .. n .. ' = 1,' .. list('f%d = 1,', 0) .. '}')() end");
    uint64_t before = host_counter("memory.atoms") + host_counter("memory.shapes");
    assert_fails(L, lua_pushfstring(L, "for n = 1, 1000 do %s end", sources[i]), OVER_LIMIT);
    uint64_t after = host_counter("memory.atoms") + host_counter("memory.shapes");
    assert_in_range(after - before, LIMIT_BYTES / 4, LIMIT_BYTES * 3 / 2);
    lua_pushnil(L);
    lua_setglobal(L, "kept");
    assert_runs(L, "assert(#('x'):rep(700000) == 700000)");
    lua_close(L);
  }
}

static void layouts_that_others_left_in_a_script_do_not_count(void **state) {
  static const char reader[] =
      "local parts = {} for i = 1, 40 do parts[i] = 'local _ = t[' .. i .. '].x' end "
      "read = load('local t = ... ' .. table.concat(parts, ' '))";
  static const char maker[] =
      "function make_records(name) "
      "  local records, fields = {}, '' "
      "  for i = 1, 60 do fields = fields .. ', f' .. i .. ' = 1' end "
      "  for i = 1, 40 do records[i] = load('return {' .. name .. i .. '= 1' .. fields .. '}')() "
      "end "
      "  return records "
      "end";
  lua_State *other = host_open(), *L = *state;
  // It has once made as many of its own, which is no reason to charge it for these.
  assert_runs(L, maker);
  assert_runs(L, "make_records 'mine'");
  assert_runs(other, maker);
  assert_runs(other, reader);
  assert_runs(other, "read(make_records 'theirs')");
  assert_runs(L, reader);
  lua_close(other);
  lua_gc(L, LUA_GCCOLLECT);
  apolune_setmemorylimit(L, LIMIT_BYTES);
  assert_runs(L, "collectgarbage() assert(#('x'):rep(700000) == 700000)");
  assert_true(host_counter("memory.shapes") > LIMIT_BYTES);
}

static void the_error_can_be_caught_and_rethrown(void **state) {
  lua_State *L = *state;
  apolune_setmemorylimit(L, LIMIT_BYTES);
  assert_fails(
      L, "local ok, message = pcall(string.rep, 'x', 1 << 21) assert(not ok) error(message, 0)",
      OVER_LIMIT);
}

static void scripts_and_their_bytecode_count_while_they_are_held(void **state) {
  lua_State *L = *state;
  assert_runs(
      L,
      "text = 'return function() ' .. ('x = y.z; '):rep(5000) .. ' end'; y = {}; collectgarbage()");
  size_t before = apolune_memory(L);
  assert_runs(L, "big = load(text, '=big')() collectgarbage()");
  size_t loaded = apolune_memory(L);
  assert_in_range(loaded - before, 45000, 100000);
  apolune_setmemorylimit(L, loaded + 100000);
  assert_fails(L, "big()", OVER_LIMIT);
  apolune_setmemorylimit(L, LIMIT_BYTES);
  assert_runs(L, "big()");
  assert_true(apolune_memory(L) > loaded + 100000);
  assert_runs(L, "big = nil collectgarbage()");
  assert_true(apolune_memory(L) < before + 20000);
}

static void a_shared_table_does_not_count(void **state) {
  assert_runs(*state,
              "local rows = {} for i = 1, 50000 do rows[i] = { i } end "
              "require('apolune').publish('rows', rows)");
  lua_State *L = host_open();
  apolune_setmemorylimit(L, 200000);
  assert_runs(L,
              "local copy = {} for i, row in ipairs(require('apolune').shared 'rows') do copy[i % "
              "50] = { row } end");
  lua_close(L);
  assert_runs(*state, "require('apolune').publish('rows', nil)");
}

static uint64_t process_bytes(lua_State *L) {
  assert_runs(L,
              "local sum = 0 for name, value in pairs(require('apolune').stats()) do"
              "  if name:sub(1, 7) == 'memory.' then sum = sum + value end "
              "end return sum");
  return (uint64_t)lua_tointeger(L, -1);
}

static void process_wide_memory_is_reported_and_limited(void **state) {
  lua_State *L = *state;
  assert_runs(
      L, "publish, rows = require('apolune').publish, {} for i = 1, 50000 do rows[i] = { i } end");
  uint64_t limit = process_bytes(L) + LIMIT_BYTES, refusals = host_counter("limits.process");
  apolune_setprocesslimit(limit);
  assert_fails(L, "publish('rows', rows)", "not enough memory");
  assert_true(host_counter("limits.process") > refusals);

  // Scripts that nobody holds make way.
  assert_runs(
      L,
      "for i = 1, 100 do assert(load(('return %d --%s'):format(i, ('x'):rep(100000)), '=')) end");
  uint64_t script_bytes = host_counter("memory.scripts");
  assert_runs(L,
              "local kept, message = {} "
              "for i = 1, 100 do kept[i], message = load(('return %d --%s'):format(i, "
              "('y'):rep(100000)), '=') end "
              "assert(message == 'not enough memory' and #kept > 5) held = kept");
  assert_in_range(host_counter("memory.scripts"), 500000, script_bytes + LIMIT_BYTES);
  apolune_setprocesslimit(0);
  assert_runs(L, "publish('rows', rows)");
  assert_true(host_counter("memory.shared") > LIMIT_BYTES);
  assert_runs(L, "publish('rows', nil)");
}

static void call_often(lua_State *L, const char *argument, int count) {
  for (int i = 0; i < count; i++) {
    lua_getglobal(L, "twice");
    lua_stringtonumber(L, argument);
    assert_int_equal(lua_pcall(L, 1, 0, 0), LUA_OK);
  }
}

// The first argument asks for the function's first code, and the second for a replacement.
static void compiling_waits_while_the_process_has_no_room(void **state) {
  if (!host_is_eager()) skip();
  lua_State *L = *state;
  assert_runs(L, "function twice(n) return n + n end string.dump(twice)");
  static const char *const arguments[] = {"1", "0.5"};
  for (int i = 0; i < 2; i++) {
    uint64_t postponed = host_counter("jit.postponed"), compiled = host_compiled_count();
    apolune_setprocesslimit(1);
    call_often(L, arguments[i], 40000);
    apolune_setprocesslimit(0);
    assert_int_equal(host_counter("jit.postponed") - postponed, 2);
    assert_int_equal(host_compiled_count(), compiled);
    call_often(L, arguments[i], 40000);
    assert_int_equal(host_compiled_count(), compiled + 1);
  }
}

static void the_text_of_nested_readers_counts(void **state) {
  lua_State *L = *state;
  apolune_setmemorylimit(L, LIMIT_BYTES);
  assert_runs(L,
              "local piece = ('-'):rep(100000) "
              "function nest(depth) "
              "  local has_given = false "
              "  local chunk, message = load(function() "
              "    if not has_given then has_given = true return piece end "
              "    if depth > 1 then nest(depth - 1) end end) "
              "  if not chunk then error(message, 0) end "
              "end "
              "local is_ok, message = pcall(nest, 20) "
              "assert(not is_ok and message:find 'memory limit reached') "
              "for _ = 1, 5 do nest(3) end");
}

static void parsing_counts(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "sum = 'local a = 1 return a' .. ('+a'):rep(15000) "
              "later = load('return function() ' .. sum .. ' end')()");
  apolune_setmemorylimit(L, LIMIT_BYTES);
  assert_runs(L, "return select(2, load(sum))");
  assert_string_equal(lua_tostring(L, -1), OVER_LIMIT);
  assert_fails(L, "later()", OVER_LIMIT);
  assert_runs(L, "return select(2, require('apolune').startload():feed(sum, true):finish())");
  assert_string_equal(lua_tostring(L, -1), "not enough memory");
  apolune_setmemorylimit(L, 8 * LIMIT_BYTES);
  assert_runs(L, "assert(later() == 15001 and load(sum)() == 15001)");
}

// The whole tree of each would take over 4 MB.
static void data_loads_without_its_whole_tree(void **state) {
  apolune_setmemorylimit(*state, 3 * LIMIT_BYTES);
  assert_runs(*state,
              "local ten = '1+1+1+1+1+1+1+1+1+1' "
              "for form, part in pairs { ['return {%s}'] = ten .. ',', "
              "    ['x = tostring{a = {%s}}'] = ten .. ',', ['%s'] = 'x=' .. ten .. ' ', "
              "    ['do %s end'] = 'x=' .. ten .. ' ', ['return function() %s end'] = 'x=' .. ten "
              ".. ' ' } do "
              "  assert(load(form:format(part:rep(9000)), '=data')) end");
}

static void run_long_function(lua_State *L) {
  assert_runs(
      L,
      "local add = load('local x, y = ... ' .. ('x = x + y '):rep(20000) .. 'return x', '=long') "
      "for i = 1, 20 do assert(add(i, 1) == 20000 + i) end "
      "kept = add");
}

static void a_low_limit_denies_machine_code_only_to_its_own_state(void **state) {
  if (!host_is_eager() || host_counter("remote.sessions")) skip();
  lua_State *limited = host_open();
  apolune_setmemorylimit(limited, 4 * LIMIT_BYTES);
  uint64_t given_up = host_counter("limits.compiling"), code_bytes = host_counter("jit.code_bytes");
  run_long_function(limited);
  assert_int_equal(host_counter("limits.compiling"), given_up + 1);
  assert_true(host_counter("jit.code_bytes") < code_bytes + 20000);
  run_long_function(*state);
  assert_true(host_counter("jit.code_bytes") > code_bytes + 20000);
  lua_close(limited);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(every_kind_of_growth_meets_the_limit),
      HOST_TEST(garbage_does_not_count),
      HOST_TEST(the_error_can_be_caught_and_rethrown),
      HOST_TEST(scripts_and_their_bytecode_count_while_they_are_held),
      HOST_TEST(names_and_layouts_count_while_they_are_kept),
      HOST_TEST(layouts_that_others_left_in_a_script_do_not_count),
      HOST_TEST(a_shared_table_does_not_count),
      HOST_TEST(the_text_of_nested_readers_counts),
      HOST_TEST(parsing_counts),
      HOST_TEST(data_loads_without_its_whole_tree),
      HOST_TEST(a_low_limit_denies_machine_code_only_to_its_own_state),
      HOST_TEST(process_wide_memory_is_reported_and_limited),
      HOST_TEST(compiling_waits_while_the_process_has_no_room),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
