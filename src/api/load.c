// The C API: loading and dumping chunks, and what apolune.h adds to that.
#include "api/load.h"

#include "api/index.h"
#include "api/options.h"
#include "apolune.h"
#include "cache/background.h"
#include "cache/table.h"
#include "front/chunk_extent.h"
#include "vm/allocation.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/parse_allowance.h"
#include "vm/review.h"

static CachedLoad describe_load(const lua_State *L, const char *chunk_name, const char *mode,
                                const char *data, size_t data_bytes) {
  return (CachedLoad){.input = {.chunk_name = chunk_name ? chunk_name : "?",
                                .mode = mode,
                                .depth_limit = C_DEPTH_LIMIT - (int)L->c_depth},
                      .data = {data, data_bytes},
                      .uses_cache = !L->isolate->avoids_cache};
}

static void print_script(const Script *script) {
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *bytecode = function_ensure_bytecode(script->functions[i]);
    if (bytecode) bytecode_print(script->functions[i], bytecode, stderr);
  }
}

// The closure of a main chunk. Its first upvalue holds the globals, and any others nil.
static Closure *try_instantiate(Isolate *isolate, Script *script) {
  if (!heap_hold_owner(isolate, &script->owner) || !heap_has_room(isolate, 0)) return NULL;
  FunctionInfo *info = script->functions[0];
  Closure *closure = closure_allocate(isolate, info);
  for (int i = 0; closure && i < info->upvalue_count; i++) {
    Upvalue *upvalue = heap_allocate(isolate, KIND_UPVALUE, sizeof(Upvalue));
    if (!upvalue) return NULL;
    upvalue->location = &upvalue->closed;
    upvalue->closed =
        i == 0 ? table_get_integer(isolate->registry.as.table, LUA_RIDX_GLOBALS) : value_nil();
    bool is_assigned = info->upvalues[i].assigners == ASSIGNED_BY_ANY;
    upvalue->content = is_assigned ? CONTENT_VARIES : content_of(upvalue->closed);
    closure->upvalues[i] = upvalue;
  }
  return closure;
}

static NORETURN COLD void refuse_for_options(lua_State *L) {
  const char *message = runtime.option_source.faults.message;
  api_push(L, value_string(vm_new_string(L, message, strlen(message))));
  error_propagate(L, LUA_ERRSYNTAX);
}

// Every script that an isolate loads passes through here.
static void push_result(lua_State *L, void *data) {
  const LoadResult *result = data;
  api_warn_of_options(L);
  if (UNLIKELY(runtime.option_source.faults.refuses_loads)) refuse_for_options(L);
  if (result->status == LOAD_OUT_OF_MEMORY) vm_throw_out_of_memory(L);
  if (result->status == LOAD_INVALID) {
    api_push(L, value_string(vm_new_string(L, result->message, result->message_length)));
    error_propagate(L, LUA_ERRSYNTAX);
  }
  if (runtime.options.dump & DUMP_BYTECODE) print_script(result->script);
  Closure *closure = ALLOCATE_OR_THROW(L, try_instantiate(L->isolate, result->script));
  api_push(L, value_pointer(TAG_CLOSURE, closure));
}

static int end_load(lua_State *L, LoadResult *result, int status) {
  if (result->script) owner_release(&result->script->owner);
  load_result_free_message(result);
  review_stress(L->isolate);
  vm_poll(L);
  return status;
}

static int deliver(lua_State *L, LoadResult result) {
  return end_load(L, &result, driver_protect(L, push_result, &result));
}

// Text that is too large for the memory limit is not even parsed.
static LoadResult try_load(lua_State *L, CachedLoad *load) {
  if (!heap_has_room(L->isolate, load->input.size_bytes))
    return (LoadResult){.status = LOAD_OUT_OF_MEMORY};
  ParseAllowance storage;
  load->input.allowance = parse_allowance_for(L->isolate, &storage);
  LoadResult result = cached_load_run(load);
  load->input.allowance = NULL;
  return result;
}

// A load that lacks memory is tried once more, after freeing this isolate's garbage and the scripts
// that only the cache holds.
static LoadResult run_load(lua_State *L, CachedLoad *load) {
  CachedLoad unstarted = *load;
  LoadResult result = try_load(L, load);
  if (result.status != LOAD_OUT_OF_MEMORY) return result;
  vm_collect_in_emergency(L);
  cache_let_go();
  *load = unstarted;
  return try_load(L, load);
}

// A load from a reader. What it owns is released whether or not an error cuts it short.
typedef struct Reading {
  ChunkArrival arrival;
  lua_State *L;
  lua_Reader read;
  void *reader_data;
  const char *chunk_name;
  const char *mode;
  ByteBuffer text;
  size_t reserved_bytes;  // for the text, while the reader may run and start other loads
  LoadResult result;
} Reading;

static bool receive_piece(ChunkArrival *arrival) {
  Reading *reading = CONTAINER_OF(arrival, Reading, arrival);
  lua_State *L = reading->L;
  ByteBuffer *text = &reading->text;
  if (text->size_bytes > CHUNK_LIMIT_BYTES) return false;
  size_t piece_bytes = 0;
  const char *piece = reading->read(L, reading->reader_data, &piece_bytes);
  if (!piece || piece_bytes == 0) return false;
  // The piece is copied first, since a collection may free it.
  if (!byte_buffer_append(text, piece, piece_bytes)) vm_throw_out_of_memory(L);
  ALLOCATE_OR_THROW(L, heap_reserve(L->isolate, piece_bytes));
  reading->reserved_bytes += piece_bytes;
  return true;
}

static void end_reservation(Reading *reading) {
  heap_end_reservation(reading->L->isolate, reading->reserved_bytes);
  reading->reserved_bytes = 0;
}

// A chunk of the wrong kind is refused after its first piece.
static void read_chunk(lua_State *L, void *data) {
  if (L->c_depth >= C_DEPTH_LIMIT) error_check_c_depth(L);
  Reading *reading = data;
  const ByteBuffer *text = &reading->text;
  CachedLoad load = describe_load(L, reading->chunk_name, reading->mode, NULL, 0);
  bool has_more = receive_piece(&reading->arrival);
  bool is_binary = chunk_is_binary(text->bytes, text->size_bytes);
  has_more = has_more && load_mode_allows(reading->mode, is_binary);
  if (has_more && is_binary) chunk_receive(&reading->arrival, load.input.depth_limit);
  while (has_more && !is_binary) has_more = receive_piece(&reading->arrival);
  end_reservation(reading);

  load.input.bytes = text->bytes ? text->bytes : "";
  load.input.size_bytes = text->size_bytes;
  reading->result = run_load(L, &load);
  push_result(L, &reading->result);
}

int lua_load(lua_State *L, lua_Reader read, void *data, const char *chunk_name, const char *mode) {
  Reading reading = {{&reading.text, receive_piece}, L, read, data, chunk_name, mode};
  int status = driver_protect(L, read_chunk, &reading);
  end_reservation(&reading);
  byte_buffer_free(&reading.text);
  if (status_closes_itself(status)) error_propagate(L, status);
  return end_load(L, &reading.result, status);
}

typedef struct TextLoad {
  LoadInput input;
  LoadResult result;
} TextLoad;

static void load_text(lua_State *L, void *data) {
  if (L->c_depth >= C_DEPTH_LIMIT) error_check_c_depth(L);
  TextLoad *text = data;
  CachedLoad load = describe_load(L, text->input.chunk_name, text->input.mode, NULL, 0);
  load.input.bytes = text->input.bytes;
  load.input.size_bytes = text->input.size_bytes;
  text->result = run_load(L, &load);
  push_result(L, &text->result);
}

int api_load_text(lua_State *L, const char *text, size_t size_bytes, const char *chunk_name,
                  const char *mode) {
  TextLoad load = {{.bytes = size_bytes ? text : "",
                    .size_bytes = size_bytes,
                    .chunk_name = chunk_name,
                    .mode = mode}};
  return end_load(L, &load.result, driver_protect(L, load_text, &load));
}

int api_load_with_data(lua_State *L, const char *chunk, size_t size_bytes, const char *chunk_name,
                       CodeData data) {
  CachedLoad load = describe_load(L, chunk_name, NULL, NULL, 0);
  load.input.bytes = chunk;
  load.input.size_bytes = size_bytes;
  load.data = data;
  return deliver(L, cached_load_run(&load));
}

int apolune_loadcached(lua_State *L, const char *chunk, size_t size, const char *chunk_name,
                       const char *mode, const char *data, size_t data_size, const char **refusal) {
  CachedLoad load = describe_load(L, chunk_name, mode, data, data_size);
  load.input.bytes = size ? chunk : "";
  load.input.size_bytes = size;
  LoadResult result = run_load(L, &load);
  if (refusal) *refusal = load.refusal;
  return deliver(L, result);
}

// ---- In the background ----

apolune_Load *apolune_startload(lua_State *L, const char *chunk_name, const char *mode,
                                const char *data, size_t data_size) {
  CachedLoad request = describe_load(L, chunk_name, mode, data, data_size);
  return background_create(&request, heap_limit_bytes(L->isolate));
}

void apolune_feedload(apolune_Load *load, const char *piece, size_t size, int is_last) {
  background_feed(load, piece, size, is_last);
}

int apolune_pollload(apolune_Load *load) { return background_is_ready(load); }

int apolune_finishload(lua_State *L, apolune_Load *load, const char **refusal) {
  const char *reason;
  LoadResult result = background_finish(load, &reason);
  if (refusal) *refusal = reason;
  return deliver(L, result);
}

void apolune_cancelload(apolune_Load *load) { background_cancel(load); }

// ---- Dumping ----

typedef struct Delivery {
  lua_Writer write;
  void *writer_data;
  ByteBuffer output;
  int outcome;
} Delivery;

static void call_writer(lua_State *L, void *data) {
  Delivery *dump = data;
  dump->outcome = dump->write(L, dump->output.bytes, dump->output.size_bytes, dump->writer_data);
  if (DIALECT_DUMP_SIGNALS_END && dump->outcome == 0) {
    dump->outcome = dump->write(L, NULL, 0, dump->writer_data);
  }
}

static void free_output(void *dump) { byte_buffer_free(&((Delivery *)dump)->output); }

static int hand_to_writer(lua_State *L, ByteBuffer output, lua_Writer write, void *data) {
  if (!output.bytes) vm_throw_out_of_memory(L);
  Delivery dump = {write, data, output, 0};
  driver_finally(L, call_writer, free_output, &dump);
  return dump.outcome;
}

int lua_dump(lua_State *L, lua_Writer write, void *data, int strip) {
  const Value *function = L->top - 1;
  if (function->tag != TAG_CLOSURE) return 1;
  ByteBuffer output = chunk_write(function->as.closure->info, strip);
  // The manual lets only the writer throw.
  return output.bytes ? hand_to_writer(L, output, write, data) : LUA_ERRMEM;
}

int apolune_dumpcache(lua_State *L, lua_Writer write, void *data) {
  const Value *function = L->top - 1;
  if (function->tag != TAG_CLOSURE || function->as.closure->info->script->is_binary) return 1;
  return hand_to_writer(L, code_data_write(function->as.closure->info->script), write, data);
}

// ---- The cache ----

void apolune_usecache(lua_State *L, int is_on) { L->isolate->avoids_cache = !is_on; }

void apolune_flush(lua_State *L) { review_flush(L); }
