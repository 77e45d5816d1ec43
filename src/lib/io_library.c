// The io library. A file is a luaL_Stream, as C modules that make their own expect.
#include "lib/io_library.h"

#include <errno.h>

#include "lib/io_transfer.h"
#include "lib/library.h"
#include "lualib.h"

// ---- Handles ----

static luaL_Stream *check_handle(lua_State *L) { return luaL_checkudata(L, 1, LUA_FILEHANDLE); }

static FILE *check_stream(lua_State *L) {
  const luaL_Stream *handle = check_handle(L);
  if (!handle->closef) library_error(L, "attempt to use a closed file");
  return handle->f;
}

// A handle is made, closed, before its stream is opened, so that running out of memory leaks none.
static luaL_Stream *push_handle(lua_State *L) {
  luaL_Stream *handle = lua_newuserdatauv(L, sizeof(luaL_Stream), 0);
  *handle = (luaL_Stream){NULL, NULL};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  errno = 0;
  return handle;
}

// Returns the handle, which is on top of the stack, or why there is no stream for it.
static int return_opened(lua_State *L, luaL_Stream *handle, luaL_Stream opened, const char *path) {
  if (!opened.f) return luaL_fileresult(L, false, path);
  *handle = opened;
  return 1;
}

// Each close_ is a `closef`: it is called with the handle, already marked as closed.

static int close_file(lua_State *L) {
  FILE *stream = check_handle(L)->f;
  errno = 0;
  return luaL_fileresult(L, fclose(stream) == 0, NULL);
}

static int close_process(lua_State *L) {
  FILE *stream = check_handle(L)->f;
  errno = 0;
  return luaL_execresult(L, pclose(stream));
}

static int close_standard(lua_State *L) {
  check_handle(L)->closef = close_standard;
  lua_pushliteral(L, "cannot close standard file");
  return return_failure(L);
}

bool io_handle_is_inert(const luaL_Stream *handle) {
  return !handle->closef || handle->closef == close_standard;
}

static int file_close(lua_State *L) {
  check_stream(L);
  luaL_Stream *handle = check_handle(L);
  lua_CFunction close = handle->closef;
  handle->closef = NULL;
  return close(L);
}

static int file_release(lua_State *L) {
  const luaL_Stream *handle = check_handle(L);
  if (handle->f && handle->closef) file_close(L);
  return 0;
}

static int file_tostring(lua_State *L) {
  const luaL_Stream *handle = check_handle(L);
  lua_pushfstring(L, handle->closef ? "file (%p)" : "file (closed)", handle->f);
  return 1;
}

static int io_type(lua_State *L) {
  check_any(L, 1);
  const luaL_Stream *handle = luaL_testudata(L, 1, LUA_FILEHANDLE);
  return handle ? return_text(L, handle->closef ? "file" : "closed file") : return_nil(L);
}

// ---- Opening files ----

static bool is_file_mode(const char *mode) {
  if (mode[0] != 'r' && mode[0] != 'w' && mode[0] != 'a') return false;
  const char *rest = mode + 1 + (mode[1] == '+');
  while (*rest == 'b') rest++;
  return !*rest;
}

static int io_open(lua_State *L) {
  const char *path = check_string(L, 1)->bytes, *mode = optional_text(L, 2, "r");
  check_argument(L, is_file_mode(mode), 2, "invalid mode");
  luaL_Stream *handle = push_handle(L);
  return return_opened(L, handle, (luaL_Stream){fopen(path, mode), close_file}, path);
}

static int io_popen(lua_State *L) {
  const char *command = check_string(L, 1)->bytes, *mode = optional_text(L, 2, "r");
  check_argument(L, strcmp(mode, "r") == 0 || strcmp(mode, "w") == 0, 2, "invalid mode");
  luaL_Stream *handle = push_handle(L);
  fflush(NULL);  // what was written earlier comes before the command's output
  return return_opened(L, handle, (luaL_Stream){popen(command, mode), close_process}, command);
}

static int io_tmpfile(lua_State *L) {
  luaL_Stream *handle = push_handle(L);
  return return_opened(L, handle, (luaL_Stream){tmpfile(), close_file}, NULL);
}

// Replaces the first argument, a path, with the file.
static void open_argument(lua_State *L, const char *mode) {
  const char *path = check_string(L, 1)->bytes;
  luaL_Stream *handle = push_handle(L);
  handle->f = fopen(path, mode);
  if (!handle->f) library_error(L, "cannot open file '%s' (%s)", path, strerror(errno));
  handle->closef = close_file;
  lua_replace(L, 1);
}

// ---- The default files ----

typedef struct DefaultFile {
  const char *name;
  const char *registry_key;
  const char *mode;
} DefaultFile;

static const DefaultFile input = {"input", REGISTRY_INPUT, "r"},
                         output = {"output", REGISTRY_OUTPUT, "w"};

static int select_default(lua_State *L, const DefaultFile *direction) {
  if (argument_is_absent_or_nil(L, 1)) {
    return return_value(L, registry_get(L, direction->registry_key));
  }
  if (lua_isstring(L, 1)) open_argument(L, direction->mode);
  check_stream(L);
  library_set(L, L->isolate->registry.as.table, direction->registry_key, argument(L, 1));
  return return_value(L, argument(L, 1));
}

static int io_input(lua_State *L) { return select_default(L, &input); }
static int io_output(lua_State *L) { return select_default(L, &output); }

static FILE *push_default(lua_State *L, const DefaultFile *direction) {
  Value file = registry_get(L, direction->registry_key);
  const luaL_Stream *handle = file.tag == TAG_USERDATA ? userdata_bytes(file.as.userdata) : NULL;
  if (!handle || !handle->closef) library_error(L, "default %s file is closed", direction->name);
  vm_push(L, file);
  return handle->f;
}

static int io_close(lua_State *L) {
  if (argument_count(L) == 0) vm_push(L, registry_get(L, output.registry_key));
  return file_close(L);
}

// ---- Reading and writing ----

static int io_read(lua_State *L) {
  int last = argument_count(L);
  return io_read_values(L, push_default(L, &input), 1, last);
}

static int io_write(lua_State *L) {
  int last = argument_count(L);
  return io_write_values(L, push_default(L, &output), 1, last);
}

static int file_read(lua_State *L) {
  return io_read_values(L, check_stream(L), 2, argument_count(L));
}

static int file_write(lua_State *L) {
  FILE *stream = check_stream(L);
  int last = argument_count(L);
  vm_push(L, argument(L, 1));
  return io_write_values(L, stream, 2, last);
}

static int flush(lua_State *L, FILE *stream) {
  errno = 0;
  return luaL_fileresult(L, fflush(stream) == 0, NULL);
}

static int io_flush(lua_State *L) { return flush(L, push_default(L, &output)); }
static int file_flush(lua_State *L) { return flush(L, check_stream(L)); }

static int file_seek(lua_State *L) {
  FILE *stream = check_stream(L);
  int origin = luaL_checkoption(L, 2, "cur", (const char *[]){"set", "cur", "end", NULL});
  int64_t offset = optional_integer(L, 3, 0);
  errno = 0;
  bool has_moved = fseeko(stream, offset, (int[]){SEEK_SET, SEEK_CUR, SEEK_END}[origin]) == 0;
  return has_moved ? return_integer(L, ftello(stream)) : luaL_fileresult(L, false, NULL);
}

static int file_setvbuf(lua_State *L) {
  FILE *stream = check_stream(L);
  int policy = luaL_checkoption(L, 2, NULL, (const char *[]){"no", "line", "full", NULL});
  size_t size_bytes = (size_t)optional_integer(L, 3, LUAL_BUFFERSIZE);
  errno = 0;
  int outcome = setvbuf(stream, NULL, (int[]){_IONBF, _IOLBF, _IOFBF}[policy], size_bytes);
  return luaL_fileresult(L, outcome == 0, NULL);
}

// ---- Iterating ----
// An iterator's upvalues are the arguments for `file:read`.

enum { LINES_FORMAT_LIMIT = 250 };

static int read_with_upvalues(lua_State *L, bool owns_file) {
  int count = L->base[-1].as.c_closure->upvalue_count;
  L->top = L->base;
  reserve_results(L, (size_t)count + LUA_MINSTACK, "too many arguments");
  for (int i = 0; i < count; i++) vm_push(L, value_load(&running_upvalues(L)[i]));
  const luaL_Stream *handle = check_handle(L);
  if (!handle->closef) library_error(L, "file is already closed");

  int result_count = io_read_values(L, handle->f, 2, count);
  if (L->top[-result_count].tag != TAG_NIL) return result_count;
  if (result_count > 1) library_error(L, "%s", lua_tostring(L, 1 - result_count));
  if (owns_file) {
    keep_arguments(L, 1);
    file_release(L);
  }
  return 0;
}

static int next_of_borrowed_file(lua_State *L) { return read_with_upvalues(L, false); }
static int next_of_own_file(lua_State *L) { return read_with_upvalues(L, true); }

static int return_iterator(lua_State *L, lua_CFunction next) {
  check_stream(L);
  int count = argument_count(L);
  check_argument(L, count - 1 <= LINES_FORMAT_LIMIT, LINES_FORMAT_LIMIT + 2, "too many arguments");
  lua_pushcclosure(L, next, count);
  return 1;
}

static int file_lines(lua_State *L) { return return_iterator(L, next_of_borrowed_file); }

static int io_lines(lua_State *L) {
  if (argument_is_absent_or_nil(L, 1)) {
    keep_arguments(L, MAXIMUM(argument_count(L), 1));
    value_store(L->base, registry_get(L, input.registry_key));
    return file_lines(L);
  }
  open_argument(L, "r");
  Value file = argument(L, 1);
  return_iterator(L, next_of_own_file);
  vm_push(L, value_nil());
  vm_push(L, value_nil());
  return 3 + return_value(L, file);  // for the loop to close
}

// ---- Opening the library ----

static const luaL_Reg entries[] = {
    {"close", io_close}, {"flush", io_flush},     {"input", io_input}, {"lines", io_lines},
    {"open", io_open},   {"output", io_output},   {"popen", io_popen}, {"read", io_read},
    {"type", io_type},   {"tmpfile", io_tmpfile}, {"write", io_write}, {"stdin", NULL},
    {"stdout", NULL},    {"stderr", NULL},
};

static const luaL_Reg methods[] = {
    {"close", file_close}, {"flush", file_flush},     {"lines", file_lines}, {"read", file_read},
    {"seek", file_seek},   {"setvbuf", file_setvbuf}, {"write", file_write},
};

static const luaL_Reg metamethods[] = {
    {"__index", NULL},
    {"__name", NULL},
    {"__gc", file_release},
    {"__close", file_release},
    {"__tostring", file_tostring},
};

static void open_metatable(lua_State *L) {
  // Files made before the library is opened again must stay files.
  Table *metatable = registry_table(L, LUA_FILEHANDLE);
  library_fill(L, metatable, LIBRARY_FILE_METATABLE, metamethods, COUNT_OF(metamethods));
  library_set(L, metatable, "__name", library_name(L, LUA_FILEHANDLE));
  library_set(L, metatable, "__index", value_table(LIBRARY_OPEN(L, LIBRARY_FILE_METHODS, methods)));
  L->top--;
}

static void add_standard(lua_State *L, Table *library, const char *name, FILE *stream,
                         const DefaultFile *default_for) {
  *push_handle(L) = (luaL_Stream){stream, close_standard};
  Value file = value_load(--L->top);
  library_set(L, library, name, file);
  if (default_for) library_set(L, L->isolate->registry.as.table, default_for->registry_key, file);
}

int luaopen_io(lua_State *L) {
  open_metatable(L);
  Table *library = LIBRARY_OPEN(L, LIBRARY_IO, entries);
  add_standard(L, library, "stdin", stdin, &input);
  add_standard(L, library, "stdout", stdout, &output);
  add_standard(L, library, "stderr", stderr, NULL);
  return 1;
}

int io_open_with_closed_files(lua_State *L) {
  open_metatable(L);
  lua_newtable(L);
  lua_pushcfunction(L, io_type);
  lua_setfield(L, -2, "type");
  push_handle(L);
  static const char *const names[] = {"stdin", "stdout", "stderr"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, names[i]);
  }
  lua_pop(L, 1);
  return 1;
}
