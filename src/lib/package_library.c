// The package library and `require`. That function and the searchers have the library's table as
// their upvalue, so they go on working when the global `package` is taken away.
#include "lib/package_library.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "lib/own_modules.h"
#include "lib/package_native.h"
#include "lib/string_builder.h"
#include "lualib.h"

// ---- Paths ----

static bool is_readable(const char *path) {
  return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0;
}

// Pushes the first file that `path` offers for `name` and returns true, or pushes the list of
// those that it tried.
static bool search_path(lua_State *L, const char *name, const char *path, const char *separator,
                        const char *replacement) {
  if (*separator) name = luaL_gsub(L, name, separator, replacement);
  // The candidates are built in a buffer. As strings they would be most of the garbage that a new
  // state makes.
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  luaL_addgsub(&buffer, path, LUA_PATH_MARK, name);
  luaL_addchar(&buffer, '\0');
  char *files = luaL_buffaddr(&buffer);
  for (char *file = files, *end; *file; file = end + (*end != 0)) {
    end = file + strcspn(file, LUA_PATH_SEP);
    char ending = *end;
    *end = '\0';
    bool is_found = is_readable(file);
    *end = ending;
    if (!is_found) continue;
    lua_pushlstring(L, file, (size_t)(end - file));
    return true;
  }
  lua_pushfstring(L, "no file '%s'", luaL_gsub(L, files, LUA_PATH_SEP, "'\n\tno file '"));
  return false;
}

static int package_searchpath(lua_State *L) {
  const char *name = check_string(L, 1)->bytes, *path = check_string(L, 2)->bytes;
  const char *separator = optional_text(L, 3, "."), *replacement = optional_text(L, 4, LUA_DIRSEP);
  return search_path(L, name, path, separator, replacement) ? 1 : return_failure(L);
}

static int package_loadlib(lua_State *L) {
  const char *path = check_string(L, 1)->bytes;
  NativeStatus status = native_push_function(L, path, check_string(L, 2)->bytes);
  if (status == NATIVE_FOUND) return 1;
  return_failure(L);
  return 2 + return_text(L, status == NATIVE_NO_LIBRARY ? "open" : "init");
}

// ---- Searchers ----
// Each returns a loader and the value to pass it, or what it has tried.

// NULL if it is no string.
static const char *push_templates(lua_State *L, const char *path_field) {
  lua_getfield(L, lua_upvalueindex(1), path_field);
  return lua_tostring(L, -1);
}

static const char *push_file_of(lua_State *L, const char *module, const char *templates,
                                const char *path_field) {
  if (!templates) library_error(L, "'package.%s' must be a string", path_field);
  return search_path(L, module, templates, ".", LUA_DIRSEP) ? lua_tostring(L, -1) : NULL;
}

// The file that a C module of the running bundle came from, or NULL.
static const char *bundled_origin(const char *module) {
  return runtime.command.bundle ? runtime.command.bundle->origin(module) : NULL;
}

static const char *push_library_of(lua_State *L, const char *module) {
  const char *origin = bundled_origin(module);
  if (origin) return lua_pushstring(L, origin);
  return push_file_of(L, module, push_templates(L, "cpath"), "cpath");
}

// `file` is what push_library_of() gave for `library`.
static NativeStatus push_opener(lua_State *L, const char *library, const char *file,
                                const char *module) {
  if (bundled_origin(library)) {
    void *handle = runtime.command.bundle->load(L, library);
    return handle ? native_push_opener_in(L, handle, module) : NATIVE_NO_LIBRARY;
  }
  NativeStatus status = native_push_opener(L, file, module);
  if (status == NATIVE_FOUND) upper_layers.archives.record_library(L, module, file);
  return status;
}

// The file's name is under the loader, or under the reason why there is none.
static int return_loader(lua_State *L, bool is_loaded) {
  if (is_loaded) return 1 + return_value(L, value_load(L->top - 2));
  library_error(L, "error loading module '%s' from file '%s':\n\t%s", lua_tostring(L, 1),
                lua_tostring(L, -2), lua_tostring(L, -1));
}

static int search_preloaded(lua_State *L) {
  const char *module = check_string(L, 1)->bytes;
  Value loader = vm_index(L, registry_get(L, LUA_PRELOAD_TABLE), argument(L, 1));
  lua_CFunction own = loader.tag == TAG_NIL ? own_module_opener(L, module) : NULL;
  if (own) loader = value_c_function(own);
  if (loader.tag == TAG_NIL) {
    lua_pushfstring(L, "no field package.preload['%s']", module);
    return 1;
  }
  vm_push(L, loader);
  return 1 + return_text(L, ":preload:");
}

static int search_source(lua_State *L) {
  const ArchiveProvider *archives = &upper_layers.archives;
  const char *module = check_string(L, 1)->bytes, *templates = push_templates(L, "path");
  int status = archives->load_module(L, module, templates);
  if (status != MODULE_NOT_ARCHIVED) return return_loader(L, status == LUA_OK);
  if (bundled_origin(module)) return 0;
  const char *file = push_file_of(L, module, templates, "path");
  if (file) return return_loader(L, archives->load_file(L, module, file) == LUA_OK);
  if (runtime.command.bundle) {
    lua_pushfstring(L, "no module '%s' in this bundle\n\t%s", module, lua_tostring(L, -1));
  }
  return 1;
}

static int search_native(lua_State *L) {
  const char *module = check_string(L, 1)->bytes, *file = push_library_of(L, module);
  return file ? return_loader(L, push_opener(L, module, file, module) == NATIVE_FOUND) : 1;
}

// Looks for "a.b.c" in the library for "a".
static int search_all_in_one(lua_State *L) {
  const char *module = check_string(L, 1)->bytes;
  size_t root_length = strcspn(module, ".");
  if (!module[root_length]) return 0;
  const char *root = lua_pushlstring(L, module, root_length), *file = push_library_of(L, root);
  if (!file) return 1;
  NativeStatus status = push_opener(L, root, file, module);
  if (status != NATIVE_NO_FUNCTION) return return_loader(L, status == NATIVE_FOUND);
  lua_pushfstring(L, "no module '%s' in file '%s'", module, file);
  return 1;
}

// ---- require ----

// The stack of `require`. REQUIRE_TRIED collects what the searchers say that they have tried.
enum {
  REQUIRE_NAME = 1,
  REQUIRE_LOADED,
  REQUIRE_SEARCHERS,
  REQUIRE_TRIED,
  REQUIRE_LOADER,
  REQUIRE_DATA
};

static void push_loader_and_data(lua_State *L) {
  if (lua_getfield(L, lua_upvalueindex(1), "searchers") != LUA_TTABLE) {
    library_error(L, "'package.searchers' must be a table");
  }
  vm_push(L, value_string(runtime.strings.empty));
  for (int index = 1; lua_rawgeti(L, REQUIRE_SEARCHERS, index) != LUA_TNIL; index++) {
    vm_push(L, argument(L, REQUIRE_NAME));
    vm_call(L, L->top - 2, 2);
    if (lua_isfunction(L, REQUIRE_LOADER)) return;
    if (lua_isstring(L, REQUIRE_LOADER)) {
      lua_pushfstring(L, "%s\n\t%s", lua_tostring(L, REQUIRE_TRIED),
                      lua_tostring(L, REQUIRE_LOADER));
      lua_replace(L, REQUIRE_TRIED);
    }
    keep_arguments(L, REQUIRE_TRIED);
  }
  library_error(L, "module '%s' not found:%s", lua_tostring(L, REQUIRE_NAME),
                lua_tostring(L, REQUIRE_TRIED));
}

static int package_require(lua_State *L) {
  Value name = value_string(check_string(L, REQUIRE_NAME));
  keep_arguments(L, REQUIRE_NAME);
  Value loaded = registry_get(L, LUA_LOADED_TABLE);
  vm_push(L, loaded);
  Value module = vm_index(L, loaded, name);
  if (tag_is_truthy(module.tag)) return return_value(L, module);

  push_loader_and_data(L);
  vm_push(L, argument(L, REQUIRE_LOADER));
  vm_push(L, name);
  vm_push(L, argument(L, REQUIRE_DATA));
  vm_call(L, L->top - 3, 1);
  if (L->top[-1].tag != TAG_NIL) vm_set_index(L, loaded, name, value_load(L->top - 1));
  module = vm_index(L, loaded, name);
  if (module.tag == TAG_NIL) {
    module = value_boolean(true);
    vm_set_index(L, loaded, name, module);
  }
  vm_push(L, module);
  return 1 + return_value(L, argument(L, REQUIRE_DATA));
}

// ---- Opening ----

// Each standard path is as large as a small library, so all isolates share one copy, in `shared`.
static Value standard_path(lua_State *L, const char *text, String **shared) {
  String *path = LOAD_ACQUIRE(*shared);
  if (LIKELY(path != NULL)) return value_string(path);
  size_t length = strlen(text), size_bytes = shared_string_size_bytes(length);
  void *memory = memory_allocate(MEMORY_ATOMS, size_bytes);
  if (!memory) return string_value(L, text, length);
  if (!COMPARE_EXCHANGE(*shared, NULL,
                        shared_string_place(memory, (SharedPrefix){0}, text, length))) {
    memory_free(MEMORY_ATOMS, memory, size_bytes);
  }
  return value_string(LOAD_ACQUIRE(*shared));
}

// The path that the environment sets, in which the first ";;" stands for the standard one.
static Value path_setting(lua_State *L, const char *versioned_variable, const char *variable,
                          const char *standard, String **shared) {
  const char *setting = getenv(versioned_variable);
  if (!setting) setting = getenv(variable);
  if (!setting || tag_is_truthy(registry_get(L, "LUA_NOENV").tag))
    return standard_path(L, standard, shared);
  const char *gap = strstr(setting, LUA_PATH_SEP LUA_PATH_SEP);
  if (!gap) return string_value(L, setting, strlen(setting));

  StringBuilder builder;
  builder_start(&builder, L);
  if (gap > setting) builder_append(&builder, setting, (size_t)(gap + 1 - setting));
  builder_append(&builder, standard, strlen(standard));
  if (gap[2]) builder_append(&builder, gap + 1, strlen(gap + 1));
  builder_store(&builder);
  return value_load(--L->top);
}

#define PATH_SETTING(L, variable, standard, index)            \
  path_setting(L, variable LUA_VERSUFFIX, variable, standard, \
               &runtime.libraries.default_paths[index])

static Value closure_over(lua_State *L, lua_CFunction function, Table *library) {
  vm_push(L, value_table(library));
  lua_pushcclosure(L, function, 1);
  return value_load(--L->top);
}

static const luaL_Reg entries[] = {
    {"loadlib", package_loadlib},
    {"searchpath", package_searchpath},
    {"config", NULL},
    {"cpath", NULL},
    {"loaded", NULL},
    {"path", NULL},
    {"preload", NULL},
    {"searchers", NULL},
};

const lua_CFunction package_searchers[] = {search_preloaded, search_source, search_native,
                                           search_all_in_one};

void package_set_paths(lua_State *L, Table *table) {
  static const char config[] =
      LUA_DIRSEP "\n" LUA_PATH_SEP "\n" LUA_PATH_MARK "\n" LUA_EXEC_DIR "\n" LUA_IGMARK "\n";
  library_set(L, table, "config", library_name(L, config));
  library_set(L, table, "path", PATH_SETTING(L, "LUA_PATH", LUA_PATH_DEFAULT, 0));
  library_set(L, table, "cpath", PATH_SETTING(L, "LUA_CPATH", LUA_CPATH_DEFAULT, 1));
}

int luaopen_package(lua_State *L) {
  native_libraries_open(L);
  Table *library = LIBRARY_OPEN(L, LIBRARY_PACKAGE, entries);
  package_set_paths(L, library);
  library_set(L, library, "loaded", value_table(registry_table(L, LUA_LOADED_TABLE)));
  library_set(L, library, "preload", value_table(registry_table(L, LUA_PRELOAD_TABLE)));

  Table *list = vm_new_table(L, 0, 0);
  library_set(L, library, "searchers", value_table(list));
  for (size_t i = 0; i < COUNT_OF(package_searchers); i++) {
    vm_raw_set_integer(L, list, (int64_t)i + 1, closure_over(L, package_searchers[i], library));
  }
  vm_push(L, closure_over(L, package_require, library));
  lua_setglobal(L, "require");
  return 1;
}
