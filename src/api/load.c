// The C API: loading and dumping chunks.
#include "api/index.h"
#include "base/memory.h"
#include "front/compile.h"
#include "vm/allocation.h"
#include "vm/driver.h"
#include "vm/errors.h"

// A load in progress. What it owns is released whether or not an error cuts it short.
typedef struct Load {
  lua_Reader read;
  void *reader_data;
  const char *chunk_name;
  const char *mode;
  char *bytes;
  size_t size_bytes;
  size_t capacity_bytes;
  LoadResult result;
} Load;

static bool is_binary(const char *bytes, size_t size_bytes) {
  return size_bytes > 0 && bytes[0] == LUA_SIGNATURE[0];
}

static void check_mode(lua_State *L, const Load *load, bool binary) {
  const char *kind = binary ? "binary" : "text";
  if (!load->mode || strchr(load->mode, kind[0])) return;
  vm_push_format(L, "attempt to load a %s chunk (mode is '%s')", kind, load->mode);
  error_propagate(L, LUA_ERRSYNTAX);
}

static void append(lua_State *L, Load *load, const char *piece, size_t piece_bytes) {
  size_t needed = load->size_bytes + piece_bytes;
  if (needed > load->capacity_bytes) {
    size_t capacity = MAXIMUM(needed, 2 * load->capacity_bytes);
    char *bytes = memory_resize(MEMORY_SCRATCH, load->bytes, load->capacity_bytes, capacity);
    if (!bytes) vm_throw_out_of_memory(L);
    load->bytes = bytes;
    load->capacity_bytes = capacity;
  }
  memcpy(load->bytes + load->size_bytes, piece, piece_bytes);
  load->size_bytes = needed;
}

static void read_whole_chunk(lua_State *L, Load *load) {
  for (;;) {
    size_t piece_bytes = 0;
    const char *piece = load->read(L, load->reader_data, &piece_bytes);
    if (!piece) piece_bytes = 0;
    if (load->size_bytes == 0) check_mode(L, load, is_binary(piece, piece_bytes));
    if (piece_bytes == 0) return;
    append(L, load, piece, piece_bytes);
  }
}

static void print_script(const Script *script) {
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *bytecode = function_ensure_bytecode(script->functions[i]);
    if (bytecode) bytecode_print(script->functions[i], bytecode, stderr);
  }
}

// Every script that an isolate loads comes from here.
static LoadResult obtain_script(const LoadInput *input) {
  bool binary = is_binary(input->bytes, input->size_bytes);
  LoadResult result = binary ? chunk_read(input) : compile_source(input);
  if (result.status == LOAD_OK && (runtime.options.dump & DUMP_BYTECODE))
    print_script(result.script);
  return result;
}

// The closure of a main chunk. Its first upvalue holds the globals, and any others nil.
static Closure *try_instantiate(Isolate *isolate, Script *script) {
  if (!heap_hold_owner(isolate, &script->owner)) return NULL;
  FunctionInfo *info = script->functions[0];
  Closure *closure = closure_allocate(isolate, info);
  for (int i = 0; closure && i < info->upvalue_count; i++) {
    Upvalue *upvalue = heap_allocate(isolate, KIND_UPVALUE, sizeof(Upvalue));
    if (!upvalue) return NULL;
    upvalue->location = &upvalue->closed;
    upvalue->closed =
        i == 0 ? table_get_integer(isolate->registry.as.table, LUA_RIDX_GLOBALS) : value_nil();
    closure->upvalues[i] = upvalue;
  }
  return closure;
}

static void load_chunk(lua_State *L, void *data) {
  Load *load = data;
  read_whole_chunk(L, load);
  load->result = obtain_script(&(LoadInput){
      .bytes = load->bytes ? load->bytes : "",
      .size_bytes = load->size_bytes,
      .chunk_name = load->chunk_name ? load->chunk_name : "?",
      .depth_limit = C_DEPTH_LIMIT - (int)L->isolate->c_depth,
  });
  const LoadResult *result = &load->result;
  if (result->status == LOAD_OUT_OF_MEMORY) vm_throw_out_of_memory(L);
  if (result->status == LOAD_INVALID) {
    api_push(L, value_string(vm_new_string(L, result->message, result->message_length)));
    error_propagate(L, LUA_ERRSYNTAX);
  }
  Closure *closure = ALLOCATE_OR_THROW(L, try_instantiate(L->isolate, result->script));
  api_push(L, value_pointer(TAG_CLOSURE, closure));
}

int lua_load(lua_State *L, lua_Reader read, void *data, const char *chunk_name, const char *mode) {
  Load load = {read, data, chunk_name, mode, .result.status = LOAD_OUT_OF_MEMORY};
  int status = driver_protect(L, load_chunk, &load);
  if (load.bytes) memory_free(MEMORY_SCRATCH, load.bytes, load.capacity_bytes);
  if (load.result.status == LOAD_OK) owner_release(&load.result.script->owner);
  if (load.result.status == LOAD_INVALID) load_result_free_message(&load.result);
  vm_poll(L);
  return status;
}

typedef struct Dump {
  lua_Writer write;
  void *writer_data;
  char *bytes;
  size_t size_bytes;
  int outcome;
} Dump;

static void write_chunk(lua_State *L, void *data) {
  Dump *dump = data;
  dump->outcome = dump->write(L, dump->bytes, dump->size_bytes, dump->writer_data);
}

int lua_dump(lua_State *L, lua_Writer write, void *data, int strip) {
  const Value *function = L->top - 1;
  if (function->tag != TAG_CLOSURE) return 1;
  Dump dump = {.write = write, .writer_data = data};
  dump.bytes = chunk_write(function->as.closure->info, strip, &dump.size_bytes);
  if (!dump.bytes) vm_throw_out_of_memory(L);
  int status = driver_protect(L, write_chunk, &dump);
  memory_free(MEMORY_SCRATCH, dump.bytes, dump.size_bytes);
  if (status != LUA_OK) error_propagate(L, status);
  return dump.outcome;
}
