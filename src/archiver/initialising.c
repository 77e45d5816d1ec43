#include "archiver/initialising.h"

#include "api/auxiliary.h"
#include "apolune.h"
#include "archive/heap_clone.h"
#include "archive/module_file.h"
#include "archiver/compiling.h"
#include "archiver/heap_writing.h"
#include "archiver/listing.h"
#include "archiver/writing.h"
#include "lib/ffi/namespaces.h"
#include "lib/library.h"
#include "lib/package_library.h"
#include "lualib.h"
#include "model/script.h"

// ---- Watching `require` ----
// Each searcher is wrapped before the externals are listed, so the wrappers are externals. If a
// module keeps one, the archive records only its place in `package.searchers`, and in a new state
// that leads to the real searcher.

// The upvalues of both kinds of wrapper.
enum { WRAPPED = 1, WRAPPER_OWNER, WRAPPER_DETAIL };

static Initialisation *owner_of_wrapper(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(WRAPPER_OWNER));
}

// `name` and `result` are reachable.
static Table *note_search(lua_State *L, HeapStepKind kind, Value name, Value result) {
  READING(L->isolate);
  Table *searches = owner_of_wrapper(L)->searches;
  Table *search = push_new_table(L);
  vm_raw_set_integer(L, search, SEARCH_KIND, value_integer(kind));
  vm_raw_set_integer(L, search, SEARCH_NAME, name);
  vm_raw_set_integer(L, search, SEARCH_RESULT, result);
  vm_raw_set_integer(L, searches, table_length(searches) + 1, value_table(search));
  L->top--;
  return search;
}

// The detail is the module's name.
static int watch_opener(lua_State *L) {
  READING(L->isolate);
  const Initialisation *initialisation = owner_of_wrapper(L);
  Table *search =
      note_search(L, HEAP_STEP_NATIVE, running_upvalues(L)[WRAPPER_DETAIL - 1], value_nil());
  lua_pushvalue(L, lua_upvalueindex(WRAPPED));
  lua_insert(L, 1);
  externals_call_opener(L, &initialisation->externals, lua_gettop(L) - 1,
                        table_length(initialisation->searches));
  vm_raw_set_integer(L, search, SEARCH_RESULT, value_load(L->top - 1));
  return 1;
}

// The detail is the searcher's position.
static int watch_searcher(lua_State *L) {
  Value name = value_string(check_string(L, 1));
  lua_Integer position = lua_tointeger(L, lua_upvalueindex(WRAPPER_DETAIL));
  lua_settop(L, 1);
  lua_pushvalue(L, lua_upvalueindex(WRAPPED));
  lua_pushvalue(L, 1);
  lua_call(L, 1, 2);
  if (!lua_isfunction(L, 2)) {
    if (position == SEARCHER_LAST) note_search(L, HEAP_STEP_ABSENT, name, value_nil());
    lua_settop(L, 2);
    return 1;
  }
  if (position == SEARCHER_SOURCE) {
    vm_raw_set_integer(L, note_search(L, HEAP_STEP_MODULE, name, argument(L, 2)), SEARCH_PATH,
                       argument(L, 3));
  } else if (lua_iscfunction(L, 2)) {
    lua_pushvalue(L, 2);
    lua_pushlightuserdata(L, owner_of_wrapper(L));
    lua_pushvalue(L, 1);
    lua_pushcclosure(L, watch_opener, WRAPPER_DETAIL);
    lua_replace(L, 2);
  }
  return 2;
}

static void wrap_searchers(lua_State *L, Initialisation *initialisation) {
  vm_push(L, package_field(L, "searchers"));
  for (int position = 1; position <= SEARCHER_LAST; position++) {
    lua_rawgeti(L, -1, position);
    lua_pushlightuserdata(L, initialisation);
    lua_pushinteger(L, position);
    lua_pushcclosure(L, watch_searcher, WRAPPER_DETAIL);
    lua_rawseti(L, -2, position);
  }
  lua_pop(L, 1);
}

// ---- The steps ----

// Whatever can raise an error of its own runs protected.
static int panic(lua_State *L) {
  (void)L;
  out_of_memory();
}

void initialisation_open(Initialisation *initialisation, Build *build) {
  lua_State *L = initialisation->L = auxiliary_new_quiet_state();
  if (!L) out_of_memory();
  lua_atpanic(L, panic);
  if (build->sandbox_modules) {
    apolune_opensandbox(L);
    apolune_allowmodules(L, build->sandbox_modules, NULL, NULL);
  } else {
    luaL_openlibs(L);
  }
  READING(L->isolate);
  build->source_templates =
      text_format("%s", vm_string_text(L, package_search_path(L, "path").as.string));
  build->native_templates =
      text_format("%s", vm_string_text(L, package_search_path(L, "cpath").as.string));
  wrap_searchers(L, initialisation);
  initialisation->externals = externals_open(L);
  initialisation->searches = push_new_table(L);
}

static int add_traceback(lua_State *L) {
  luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
  return 1;
}

static int require_by_name(lua_State *L) {
  lua_getglobal(L, "require");
  lua_insert(L, 1);
  lua_call(L, 1, 0);
  return 0;
}

bool initialisation_run(Initialisation *initialisation, const Build *build) {
  lua_State *L = initialisation->L;
  Bytes names = bytes_of_buffer(&build->init_list);
  for (const char *name = names.start; name < names.start + names.size_bytes;) {
    lua_pushcfunction(L, add_traceback);
    lua_pushcfunction(L, require_by_name);
    lua_pushstring(L, name);
    if (lua_pcall(L, 1, 0, -3) != LUA_OK) {
      return complain("init module '%s': %s", name, lua_tostring(L, -1));
    }
    lua_pop(L, 1);
    name += strlen(name) + 1;
  }
  ffi_forget_addresses(L);
  // The first collection finalizes what is dead, and the second removes that from weak keys.
  lua_gc(L, LUA_GCCOLLECT);
  lua_gc(L, LUA_GCCOLLECT);
  return true;
}

static Module *find_or_compile(Build *build, size_t sorted_count, const char *name,
                               const char *path) {
  Module *module = listing_find(build, sorted_count, name);
  if (module) return module;
  module = listing_add(build, name, path);
  compile_module(build, module);
  writing_add_module(build, module);
  return module;
}

bool initialisation_take_modules(const Initialisation *initialisation, Build *build) {
  READING(initialisation->L->isolate);
  size_t sorted_count = build_count(build);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(initialisation->searches, at, pair));) {
    const Table *search = pair[1].as.table;
    if (table_get_integer(search, SEARCH_KIND).as.integer != HEAP_STEP_MODULE) continue;
    const char *name =
        vm_string_text(initialisation->L, table_get_integer(search, SEARCH_NAME).as.string);
    const Script *script = table_get_integer(search, SEARCH_RESULT).as.closure->info->script;
    const char *path =
        vm_string_text(initialisation->L, table_get_integer(search, SEARCH_PATH).as.string);
    Module *module = find_or_compile(build, sorted_count, name, path);
    if (module->error) return complain("%s", module->error);
    if (module->chunk_checksum != archive_checksum(script->source.bytes, script->source.length)) {
      return complain(
          "module '%s' was compiled from %s, but the init modules loaded other text "
          "from %s",
          name, module->parts[PART_PATH].bytes, path);
    }
    // A heap is used only if `require` finds its modules where it found them then.
    byte_buffer_free(&module->parts[PART_PATH]);
    buffer_add_text(&module->parts[PART_PATH], path);
    module_checksum_part(module, PART_PATH);
  }
  if (build_count(build) > sorted_count) listing_sort(build);
  return true;
}

void initialisation_list_libraries(const Initialisation *initialisation, ByteBuffer *names) {
  READING(initialisation->L->isolate);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(initialisation->searches, at, pair));) {
    const Table *search = pair[1].as.table;
    if (table_get_integer(search, SEARCH_KIND).as.integer != HEAP_STEP_NATIVE) continue;
    buffer_add_text(
        names, vm_string_text(initialisation->L, table_get_integer(search, SEARCH_NAME).as.string));
  }
}

bool initialisation_capture(const Initialisation *initialisation, Build *build) {
  return !build->init_list.size_bytes || heap_write(initialisation->L, &initialisation->externals,
                                                    initialisation->searches, &build->heap);
}

// The archived objects live on in other processes, so their finalizers must not run here.
void initialisation_close(Initialisation *initialisation) {
  remnants_leave(initialisation->L->isolate);
  heap_close(initialisation->L->isolate);
}
