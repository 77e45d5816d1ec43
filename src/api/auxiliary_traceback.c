// Tracebacks, and the names by which they and other messages call functions.
#include "api/auxiliary.h"
#include "api/debug.h"
#include "base/number_text.h"
#include "vm/allocation.h"
#include "vm/frames.h"

// ---- Names of functions ----

// Where a loaded module offers a function. Both are NULL if none does.
typedef struct Export {
  String *module;  // NULL for a global
  String *key;     // NULL if the module is the function
} Export;

// The first string key of `table` that holds `function`, or NULL. Every frame of a traceback is
// looked for in every module, so this reads only the payloads until one is equal.
static String *key_holding(const Table *table, Value function) {
  const Payload *slots = table->slots;
  for (size_t slot = 0, count = table->shape->count; slot < count; slot++) {
    if (LIKELY(slots[slot].bits != function.as.bits)) continue;
    const Key *key = &table->shape->keys[slot];
    if (*cell_tag(slots, slot) == function.tag && key_tag(key) == TAG_STRING) return key->as.string;
  }
  return NULL;
}

static Export find_export(lua_State *L, const Table *modules, Value function) {
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(modules, at, pair));) {
    if (pair[0].tag != TAG_STRING) continue;
    String *module = pair[0].as.string;
    if (pair[1].tag == function.tag && pair[1].as.bits == function.as.bits)
      return (Export){module, NULL};
    String *key =
        pair[1].tag == TAG_TABLE ? key_holding(vm_filled(L, pair[1].as.table), function) : NULL;
    if (!key) continue;
    bool is_global = string_is_short(module) && strcmp(module->bytes, LUA_GNAME) == 0;
    return (Export){is_global ? NULL : module, key};
  }
  return (Export){NULL, NULL};
}

// `function` is kept alive by its frame. False, with nothing pushed, if it has no such name.
static bool push_exported_name(lua_State *L, Value function) {
  if (!lua_checkstack(L, 4)) return false;
  READING(L->isolate);
  bool has_modules = lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE;
  Export found = has_modules ? find_export(L, vm_filled(L, L->top[-1].as.table), function)
                             : (Export){NULL, NULL};
  Value *first = --L->top;
  if (found.module) api_push(L, value_string(found.module));
  if (found.module && found.key) api_push(L, value_string(runtime.strings.single_bytes['.']));
  if (found.key) api_push(L, value_string(found.key));
  if (L->top == first) return false;
  value_store(first, value_string(vm_join(L, first, (int)(L->top - first))));
  L->top = first + 1;
  heap_touch_thread(L);
  return true;
}

const char *auxiliary_push_exported_name(lua_State *L, lua_Debug *frame) {
  if (!lua_checkstack(L, 1)) return NULL;
  lua_getinfo(L, "f", frame);
  return push_exported_name(L, api_pop(L)) ? lua_tostring(L, -1) : NULL;
}

// ---- Tracebacks ----

// A long traceback shows only its two ends.
enum { INNERMOST_SHOWN = 10, OUTERMOST_SHOWN = 11 };

// All that a line says of its frame. Adding to the text may move the stack, so this is read first.
typedef struct Level {
  Value function;
  VariableName name;
  int line;
  bool is_tail_called;
} Level;

typedef struct Traceback {
  luaL_Buffer text;
  lua_State *thread;
  Value unexported;  // the last function that no module was found to offer, for recursions
} Traceback;

#define ADD_LITERAL(text, literal) luaL_addlstring(text, literal, sizeof(literal) - 1)

static int count_levels(const lua_State *thread) {
  int count = 0;
  Frame frame = frame_innermost(thread);
  for (; frame_skip_placeholders(thread, &frame); count++) frame_step_out(thread, &frame);
  return count;
}

static void add_integer(luaL_Buffer *text, int integer) {
  char digits[NUMBER_TEXT_BYTES];
  luaL_addlstring(text, digits, integer_to_text(integer, digits));
}

static bool add_exported_name(Traceback *traceback, Value function) {
  luaL_Buffer *text = &traceback->text;
  if (vm_raw_equal(function, traceback->unexported) || !push_exported_name(text->L, function)) {
    traceback->unexported = function;
    return false;
  }
  lua_pushfstring(text->L, "function '%s'", vm_string_text(text->L, text->L->top[-1].as.string));
  lua_replace(text->L, -2);
  luaL_addvalue(text);
  return true;
}

static void add_function(Traceback *traceback, const Level *level, const FunctionInfo *info,
                         const char *source) {
  luaL_Buffer *text = &traceback->text;
  bool is_main = info && info->first_line == 0;
  bool has_better_name = DIALECT_TRACEBACK_PREFERS_CALL_SITE && (level->name.kind || is_main);
  if (!has_better_name && add_exported_name(traceback, level->function)) return;
  if (level->name.kind) {
    luaL_addstring(text, level->name.kind);
    ADD_LITERAL(text, " '");
    luaL_addstring(text, level->name.name);
    ADD_LITERAL(text, "'");
  } else if (info && !is_main) {
    ADD_LITERAL(text, "function <");
    luaL_addstring(text, source);
    ADD_LITERAL(text, ":");
    add_integer(text, info->first_line);
    ADD_LITERAL(text, ">");
  } else {
    luaL_addstring(text, info ? "main chunk" : "?");
  }
}

static void add_level(Traceback *traceback, const Level *level) {
  luaL_Buffer *text = &traceback->text;
  const FunctionInfo *info =
      level->function.tag == TAG_CLOSURE ? level->function.as.closure->info : NULL;
  lua_Debug source;
  debug_describe_source(info, &source);
  ADD_LITERAL(text, "\n\t");
  luaL_addstring(text, source.short_src);
  if (level->line > 0) {
    ADD_LITERAL(text, ":");
    add_integer(text, level->line);
  }
  ADD_LITERAL(text, ": in ");
  add_function(traceback, level, info, source.short_src);
  if (level->is_tail_called) ADD_LITERAL(text, "\n\t(...tail calls...)");
}

static void add_levels(Traceback *traceback, int first, int end) {
  Frame frame;
  for (int number = first; number < end && frame_at_level(traceback->thread, number, &frame);
       number++) {
    add_level(traceback, &(Level){value_load(frame.base - 1), frame_name(traceback->thread, frame),
                                  frame_line(&frame),
                                  frame_link(frame_origin(frame.base)) & LINK_TAIL_CALLED});
  }
}

void luaL_traceback(lua_State *L, lua_State *thread, const char *message, int level) {
  int count = count_levels(thread);
  Traceback traceback;
  traceback.thread = thread;
  traceback.unexported = value_nil();
  luaL_Buffer *text = &traceback.text;
  luaL_buffinit(L, text);
  if (message) {
    luaL_addstring(text, message);
    ADD_LITERAL(text, "\n");
  }
  ADD_LITERAL(text, "stack traceback:");
  if (level < 0) level = count;

  // Levels are skipped only if there are at least two, since the line that says so takes the place
  // of one. As in PUC Lua, its count leaves that one out.
  if (level < count - 1 - INNERMOST_SHOWN - OUTERMOST_SHOWN) {
    add_levels(&traceback, level, level + INNERMOST_SHOWN);
    ADD_LITERAL(text, "\n\t...\t(skipping ");
    add_integer(text, count - 1 - level - INNERMOST_SHOWN - OUTERMOST_SHOWN);
    ADD_LITERAL(text, " levels)");
    level = count - OUTERMOST_SHOWN;
  }
  add_levels(&traceback, level, count);
  luaL_pushresult(text);
}
