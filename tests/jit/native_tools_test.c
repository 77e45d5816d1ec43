// What perf relies on, checked with no perf: the chain of frame pointers, and a jitdump's records.
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "jit/encoding/encoding.h"
#include "model/code_space.h"
#include "model/runtime.h"
#include "support/host.h"

static char folder[] = "/tmp/apolune-tools-XXXXXX";

// ---- Frame pointers ----

// Both processors have this where the frame pointer points.
typedef struct FrameRecord {
  const struct FrameRecord *outer;
  const void *return_address;
} FrameRecord;

static struct {
  const FrameRecord *host;
  int count, whole_count;
  int compiled_depth;  // how many pieces of machine code the last walk met
} walks;

// It goes as the kernel does for perf, but stops at a record that cannot be on the way to the host.
static ALWAYS_INLINE void walk_to_host(void) {
  const FrameRecord *record = __builtin_frame_address(0);
  walks.compiled_depth = 0;
  for (; record->outer > record && record->outer <= walks.host; record = record->outer) {
    walks.compiled_depth += code_space_contains(record->return_address);
  }
  walks.count++;
  walks.whole_count += record == walks.host;
}

static int walk(lua_State *L) {
  (void)L;
  walk_to_host();
  return 0;
}

static lua_Integer walk_typed(lua_Integer n) {
  walk_to_host();
  return n;
}

// Returns the depth of machine code at the last walk. Every walk must reach this function.
static NOINLINE int run_walks(lua_State *L, const char *source) {
  memset(&walks, 0, sizeof walks);
  walks.host = __builtin_frame_address(0);
  assert_int_equal(luaL_loadstring(L, source), LUA_OK);
  assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_OK);
  assert_true(walks.count > 0);
  assert_int_equal(walks.whole_count, walks.count);
  return walks.compiled_depth;
}

static void frame_pointers_lead_through_machine_code(void **state) {
#ifndef __GLIBC__
  skip();  // the build for musl keeps no frame pointers
#endif
  lua_State *L = *state;
  lua_register(L, "walk", walk);
  apolune_pushtyped(L, (apolune_Typed)walk_typed, "integer(integer)");
  lua_setglobal(L, "walk_typed");
  assert_int_equal(run_walks(L, "walk()"), 0);
  assert_int_equal(run_walks(L, "for _ = 1, 50 do walk() end"), 1);
  // Machine code leaves for a metamethod in C, after a routine that must put the pointer back.
  assert_int_equal(run_walks(L,
                             "local a = setmetatable({}, { __concat = walk }) "
                             "for _ = 1, 50 do local _ = a .. a end"),
                   0);
  // So many values live across the call that it would take every register which survives one.
  assert_int_equal(
      run_walks(L,
                "local a, b, c, d, e, f = 1, 2, 3, 4, 5, 6 "
                "for i = 1, 50 do "
                "  a, b, c, d, e, f = b + i, c ~ a, d + b, e ~ c, f + d, walk_typed(e) "
                "end "
                "result = a + b + c + d + e + f"),
      1);
  // The library's C lies between two pieces of machine code, and the interpreter under both.
  assert_int_equal(
      run_walks(L,
                "local function inner() walk() end "
                "local function outer() for _ = 1, 50 do ('x'):gsub('x', inner) end end "
                "table.sort({ 1, 2 }, function() outer() end)"),
      2);
}

// ---- Jitdump ----

typedef struct Dump {
  char bytes[1 << 20];
  size_t size_bytes;
} Dump;

static uint64_t number_at(const char *bytes, size_t size_bytes) {
  uint64_t number = 0;
  memcpy(&number, bytes, size_bytes);
  return number;
}

// The file of this process. It is removed.
static const Dump *take_dump(void) {
  static Dump dump;
  char pattern[96];
  snprintf(pattern, sizeof pattern, "%s/apolune-*/jit-%d.dump", folder, (int)getpid());
  glob_t found;
  dump.size_bytes = 0;
  if (glob(pattern, 0, NULL, &found) != 0) return &dump;
  FILE *file = fopen(found.gl_pathv[0], "r");
  if (file) {
    dump.size_bytes = fread(dump.bytes, 1, sizeof dump.bytes, file);
    fclose(file);
  }
  unlink(found.gl_pathv[0]);
  globfree(&found);
  return &dump;
}

enum { HEADER_BYTES = 40, OF_CODE = 0, OF_LINES = 2, OF_UNWINDING = 4 };

// The three records of one piece of code.
typedef struct Described {
  const char *lines, *unwinding, *code;
} Described;

static Described find_code(const Dump *dump, const char *name) {
  Described found = {0};
  if (dump->size_bytes < HEADER_BYTES || memcmp(dump->bytes, "DTiJ", 4) != 0) return found;
  for (const char *at = dump->bytes + HEADER_BYTES; at < dump->bytes + dump->size_bytes;
       at += number_at(at + 4, 4)) {
    uint64_t kind = number_at(at, 4);
    if (kind == OF_LINES) found.lines = at;
    if (kind == OF_UNWINDING) found.unwinding = at;
    if (kind != OF_CODE) continue;
    if (strcmp(at + 56, name) == 0) return (Described){found.lines, found.unwinding, at};
    found = (Described){0};
  }
  return (Described){0};
}

static bool has_line(Described described, const char *file, uint64_t line) {
  const char *entry = described.lines + 32;
  for (uint64_t left = number_at(described.lines + 24, 8); left; left--) {
    if (number_at(entry + 8, 4) == line && strcmp(entry + 16, file) == 0) return true;
    entry += 16 + strlen(entry + 16) + 1;
  }
  return false;
}

static int compile_in_child(void *L) {
  if (!host_try(L, "late = load('return 1', '@late.lua') late() late() late()")) return 1;
  const Dump *dump = take_dump();
  return !find_code(dump, "function late.lua:0").code ||
         find_code(dump, "function outer.lua:2 outer").code;
}

static void a_jitdump_has_code_lines_and_tables(void **state) {
  lua_State *L = *state;
  assert_runs(
      L,
      "local inner = load('\\n\\n\\n\\n\\nreturn function(x) return x.n * 3 end', "
      "                   '@inner.lua')() "
      "outer = load('local inner = ...\\n"
      "local function outer(x)\\nreturn inner(x) + 1\\nend return outer', '@outer.lua')(inner) "
      "for _ = 1, 50 do string.gsub('x', 'x', function() pcall(outer, { n = 1 }) end) end");
  assert_int_equal(host_in_child(compile_in_child, L), 0);
  Described outer = find_code(take_dump(), "function outer.lua:2 outer");
  if (!outer.code || !outer.lines || !outer.unwinding) {
    fail_msg("the dump lacks a record of the function");
    return;
  }
  assert_true(has_line(outer, "outer.lua", 3) && has_line(outer, "inner.lua", 6));

  const char *address = (const char *)number_at(outer.code + 32, 8);
  size_t size_bytes = number_at(outer.code + 40, 8);
  assert_memory_equal(outer.code + 56 + sizeof "function outer.lua:2 outer", address, size_bytes);
  // perf puts the tables after the code, and there they must lead back to it.
  UnwindTables tables;
  assert_int_equal(number_at(outer.unwinding + 16, 8), sizeof tables);
  memcpy(&tables, outer.unwinding + 40, sizeof tables);
  int64_t field = (int64_t)(ROUND_UP(size_bytes, 8) + offsetof(UnwindTables, entry.code));
  assert_int_equal(field + tables.entry.code, 0);
  assert_int_equal(tables.entry.code_bytes, size_bytes);
}

// ---- Positions from a compile server ----

static const char *fault_of(InlinedCall call, CodePosition second) {
  const Instruction code[2] = {0};
  JobFunction *functions[] = {&(JobFunction){.code = code, .length = COUNT_OF(code)},
                              &(JobFunction){0}};
  Job job = {.functions = {functions, COUNT_OF(functions)}};
  Output output = {.bytes.count = 8,
                   .inlined_calls = {&call, 1},
                   .positions = {(CodePosition[]){{0}, second}, 2}};
  return output_verify(&output, &job);
}

static void wrong_positions_are_refused(void **state) {
  (void)state;
  const InlinedCall call = {.call_pc = 1};
  const CodePosition position = {4, 1, 1};
  assert_null(fault_of(call, position));
  const InlinedCall calls[] = {{.function = 1}, {.function = 2}, {.caller = 1}, {.call_pc = 2}};
  for (size_t i = 0; i < COUNT_OF(calls); i++) assert_non_null(fault_of(calls[i], position));
  const CodePosition positions[] = {{0, 1, 1}, {9, 1, 1}, {4, 2, 1}, {4, 1, 2}};
  for (size_t i = 0; i < COUNT_OF(positions); i++) assert_non_null(fault_of(call, positions[i]));
}

int main(void) {
  if (!mkdtemp(folder)) return 1;
  runtime.options = (Options){.jit = JIT_EAGER, .gdb = true};
  memcpy(runtime.options.jitdump, folder, sizeof folder);
  runtime.command.has_set_options = true;
  const struct CMUnitTest tests[] = {HOST_TEST(frame_pointers_lead_through_machine_code),
                                     HOST_TEST(a_jitdump_has_code_lines_and_tables),
                                     cmocka_unit_test(wrong_positions_are_refused)};
  int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
  char pattern[64];
  snprintf(pattern, sizeof pattern, "%s/*", folder);
  glob_t found;
  if (glob(pattern, 0, NULL, &found) == 0) rmdir(found.gl_pathv[0]);
  globfree(&found);
  rmdir(folder);
  return failure_count;
}
