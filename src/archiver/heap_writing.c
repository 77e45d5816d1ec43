// Captures what the init modules have left (share/capture.h), with the externals as given nodes,
// and writes it as archive/heap_format.h describes. Nothing here polls, so nothing is collected.
#include "archiver/heap_writing.h"

#include "heap/buffers.h"
#include "heap/strings.h"
#include "lib/library.h"
#include "lualib.h"
#include "model/script.h"
#include "share/capture.h"
#include "vm/allocation.h"
#include "vm/foreign/addresses.h"

typedef struct HeapWriter {
  Capture capture;
  lua_State *L;
  const Externals *externals;
  const Table *searches;
  ByteBuffer search_steps;
  ByteBuffer external_steps;
  ByteBuffer change_steps;
  ByteBuffer constants;
  ByteBuffer text;
  size_t refusal_count;
} HeapWriter;

static void add_step(ByteBuffer *steps, HeapStep step) { buffer_add(steps, &step, sizeof step); }

static uint32_t step_count(const ByteBuffer *steps) {
  return (uint32_t)(steps->size_bytes / sizeof(HeapStep));
}

static PathStep root(const char *name) { return (PathStep){.kind = AT_ROOT, .name = name}; }

// For a value that cannot be refused, and so needs no path.
static Reference refer(HeapWriter *writer, Value value) {
  return capture_value(&writer->capture, value, root(""));
}

// ---- Values that are not copied ----

static PathStep place_of_external(const HeapWriter *writer, Value value, const HeapStep *step,
                                  Value key) {
  lua_State *L = writer->L;
  if (step->kind == HEAP_STEP_REGISTRY) return root("registry");
  if (step->kind == HEAP_STEP_STRING_METATABLE) return root("getmetatable('')");
  Value globals = table_get_integer(L->isolate->registry.as.table, LUA_RIDX_GLOBALS);
  if (vm_raw_equal(value, globals)) return root(LUA_GNAME);
  if (vm_raw_equal(value, registry_get(L, LUA_LOADED_TABLE))) return root("package.loaded");
  return (PathStep){capture_place(&writer->capture, step->a),
                    step->kind == HEAP_STEP_FIELD ? AT_FIELD : AT_METATABLE, key};
}

// The results of C modules are not met here, since add_searches() has captured them all.
static Reference add_external(HeapWriter *writer, Value value, const Table *origin) {
  Value key = table_get_integer(origin, ORIGIN_KEY);
  HeapStep step = {.kind = (uint32_t)table_get_integer(origin, ORIGIN_KIND).as.integer};
  step.a = refer(writer, table_get_integer(origin, ORIGIN_OWNER));
  step.b = refer(writer, key);
  step.c = capture_as_given(&writer->capture, value, place_of_external(writer, value, &step, key));
  add_step(&writer->external_steps, step);
  return step.c;
}

static bool has_shared_upvalue(const Closure *closure) {
  for (int i = 0; i < closure->info->upvalue_count; i++) {
    if (closure->upvalues[i]->object.marks & MARK_SHARED) return true;
  }
  return false;
}

static const char *why_unfit(Value value) {
  switch (value.tag) {
    case TAG_TABLE: return value.as.table->flags & TABLE_IS_READ_ONLY ? "a shared table" : NULL;
    case TAG_CLOSURE: return has_shared_upvalue(value.as.closure) ? "a shared function" : NULL;
    case TAG_THREAD: return "a coroutine";
    case TAG_LIGHT_USERDATA: return "a light userdata";
    case TAG_USERDATA:
      if (value_is_buffer(value)) return NULL;
      if (!value_is_foreign(value)) return "a userdata";
      return foreign_holds_address(value.as.userdata) ? "C data that holds a pointer" : NULL;
    default: return "a C function that no library holds";
  }
}

// The rest of a buffer's storage may hold any old bytes of this process, which the file must not.
static void trim_buffer(Isolate *isolate, Buffer *buffer) {
  String *contents = string_new(isolate, buffer_contents(buffer), buffer_length(buffer));
  if (!contents) out_of_memory();
  buffer_borrow(isolate, buffer, contents);
}

static bool intercept(Capture *capture, Value value, const PathStep *place, Reference *reference) {
  enum { REPORT_LIMIT = 20 };
  HeapWriter *writer = CONTAINER_OF(capture, HeapWriter, capture);
  Value origin = table_get(writer->externals->origins, value);
  if (origin.tag == TAG_TABLE) {
    *reference = add_external(writer, value, origin.as.table);
    return true;
  }
  if (value_is_buffer(value)) trim_buffer(capture->isolate, buffer_of(value.as.userdata));
  if (!why_unfit(value)) return false;
  if (writer->refusal_count++ < REPORT_LIMIT) {
    char path[PLACE_TEXT_BYTES];
    place_describe(place, NULL, path);
    complain("cannot archive %s at %s", why_unfit(value), path);
  }
  *reference = refer(writer, value_nil());
  return true;
}

// ---- Roots ----

// An opener may return what the state had already, and that is then an external of another kind.
static bool is_result_of_search(const HeapWriter *writer, Value value, Value search_number) {
  Value origin = table_get(writer->externals->origins, value);
  return origin.tag == TAG_TABLE &&
         table_get_integer(origin.as.table, ORIGIN_KIND).as.integer == HEAP_STEP_NATIVE &&
         vm_raw_equal(table_get_integer(origin.as.table, ORIGIN_KEY), search_number);
}

static void add_searches(HeapWriter *writer) {
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(writer->searches, at, pair));) {
    const Table *search = pair[1].as.table;
    Value name = table_get_integer(search, SEARCH_NAME);
    Value result = table_get_integer(search, SEARCH_RESULT);
    HeapStep step = {.kind = (uint32_t)table_get_integer(search, SEARCH_KIND).as.integer,
                     .a = refer(writer, name),
                     .c = reference_to_constant(0, result.tag)};
    if (is_result_of_search(writer, result, pair[0])) {
      step.c = capture_as_given(&writer->capture, result, root(string_bytes(name.as.string)));
    }
    add_step(&writer->search_steps, step);
  }
}

// The search paths are the running process's, and so are the handles of the C libraries.
static bool is_of_process(lua_State *L, Value table, Value key) {
  if (vm_raw_equal(table, registry_get(L, REGISTRY_NATIVE_HANDLES))) return true;
  Value package = table_get(registry_table(L, LUA_LOADED_TABLE), library_name(L, LUA_LOADLIBNAME));
  return vm_raw_equal(table, package) && (vm_raw_equal(key, library_name(L, "path")) ||
                                          vm_raw_equal(key, library_name(L, "cpath")));
}

static Reference refer_to_metatable(HeapWriter *writer, Table *metatable, PathStep place) {
  return capture_value(&writer->capture, metatable ? value_table(metatable) : value_nil(), place);
}

static void add_changes(HeapWriter *writer, Value table, const Table *baseline) {
  Capture *capture = &writer->capture;
  Value pair[2];
  for (Difference cursor = {0}; difference_next(&cursor, table.as.table, baseline, pair);) {
    if (is_of_process(writer->L, table, pair[0])) continue;
    HeapStep step = {.kind = HEAP_STEP_SET_FIELD, .a = refer(writer, table)};
    const PathStep *place = capture_place(capture, step.a);
    step.b = capture_value(capture, pair[0], (PathStep){place, AT_KEY});
    step.c = capture_value(capture, pair[1], (PathStep){place, AT_FIELD, pair[0]});
    add_step(&writer->change_steps, step);
  }
  Value old = table_get(writer->externals->metatables, table);
  Table *metatable = vm_visible_metatable(writer->L, table);
  if (metatable == (old.tag == TAG_TABLE ? old.as.table : NULL)) return;
  HeapStep step = {.kind = HEAP_STEP_SET_METATABLE, .a = refer(writer, table)};
  step.b = refer_to_metatable(writer, metatable,
                              (PathStep){capture_place(capture, step.a), AT_METATABLE});
  add_step(&writer->change_steps, step);
}

static void add_type_metatables(HeapWriter *writer) {
  for (uint32_t type = 0; type < LUA_NUMTYPES; type++) {
    Table *metatable = writer->L->isolate->metatables[type];
    if (!metatable && type != LUA_TSTRING) continue;
    Reference reference = refer_to_metatable(writer, metatable, root("the metatable of a type"));
    add_step(&writer->change_steps, (HeapStep){HEAP_STEP_SET_TYPE_METATABLE, type, reference, 0});
  }
}

// ---- Constants ----

static StoredConstant store_string(HeapWriter *writer, const String *string) {
  StoredConstant stored = {STORED_STRING, (uint32_t)writer->text.size_bytes,
                           (uint32_t)string->length};
  buffer_add(&writer->text, string_bytes(string), string->length);
  buffer_add(&writer->text, "", 1);
  return stored;
}

static StoredConstant store_userdata(HeapWriter *writer, Userdata *data) {
  ImageUserdata contents = capture_userdata_contents(data);
  StoredConstant stored = {STORED_USERDATA, (uint32_t)writer->text.size_bytes, 0};
  StoredUserdata header = {(uint32_t)contents.size_bytes, contents.padding_bytes,
                           contents.foreign_form, contents.is_buffer};
  // A buffer finds the address of its bytes anew in each state.
  Buffer layout = {0};
  if (contents.is_buffer) {
    layout.end = buffer_length(buffer_of(data));
    contents.bytes = &layout;
  }
  buffer_add(&writer->text, &header, sizeof header);
  buffer_add(&writer->text, contents.bytes, contents.size_bytes);
  return stored;
}

// `module_names` has the name of each module's script. The build uses no archive, so the source of
// any other is a String.
static StoredConstant store_script(HeapWriter *writer, Script *script, const Table *module_names) {
  Value name = table_get(module_names, value_pointer(TAG_LIGHT_USERDATA, script));
  if (name.tag != TAG_NIL) return (StoredConstant){STORED_MODULE, refer(writer, name), 0};
  StoredConstant stored = {.kind = STORED_CHUNK};
  stored.a =
      refer(writer, value_string(script->chunk_name ? script->chunk_name : runtime.strings.empty));
  stored.b = refer(writer, value_string(string_of_bytes(script->source.bytes)));
  return stored;
}

static StoredConstant store_constant(HeapWriter *writer, CapturedConstant constant,
                                     const Table *module_names) {
  switch (constant.kind) {
    case CONSTANT_BITS:
      return (StoredConstant){STORED_BITS, (uint32_t)constant.as.bits,
                              (uint32_t)(constant.as.bits >> 32)};
    case CONSTANT_STRING: return store_string(writer, constant.as.string);
    case CONSTANT_SCRIPT: return store_script(writer, constant.as.pointer, module_names);
    case CONSTANT_FUNCTION:
      return (StoredConstant){STORED_FUNCTION, constant.detail,
                              ((FunctionInfo *)constant.as.pointer)->index};
    case CONSTANT_SHAPE: return (StoredConstant){STORED_SHAPE, constant.detail, 0};
    case CONSTANT_USERDATA: return store_userdata(writer, constant.as.userdata);
    case CONSTANT_C_FUNCTION:  // intercept() has refused these
    case CONSTANT_SHARED: break;
  }
  UNREACHABLE();
}

static Table *push_module_names(const HeapWriter *writer) {
  Table *names = push_new_table(writer->L);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(writer->searches, at, pair));) {
    const Table *search = pair[1].as.table;
    if (table_get_integer(search, SEARCH_KIND).as.integer != HEAP_STEP_MODULE) continue;
    Script *script = table_get_integer(search, SEARCH_RESULT).as.closure->info->script;
    vm_raw_set(writer->L, names, value_pointer(TAG_LIGHT_USERDATA, script),
               table_get_integer(search, SEARCH_NAME));
  }
  return names;
}

// ---- The whole heap ----

// Storing a script adds its name and source to the constants, so their list grows meanwhile.
static void capture_all(HeapWriter *writer, const Table *module_names) {
  add_searches(writer);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(writer->externals->baselines, at, pair));) {
    add_changes(writer, pair[0], pair[1].as.table);
  }
  add_type_metatables(writer);
  capture_finish(&writer->capture);
  for (int i = 0; i < writer->capture.constants.count; i++) {
    StoredConstant stored =
        store_constant(writer, writer->capture.constants.items[i], module_names);
    buffer_add(&writer->constants, &stored, sizeof stored);
  }
}

#define ADD_VECTOR(buffer, vector) \
  buffer_add(buffer, (vector).items, (size_t)(vector).count * sizeof *(vector).items)

static void write_parts(HeapWriter *writer, ByteBuffer *heap) {
  const Capture *capture = &writer->capture;
  HeapHeader header = {.is_sandboxed = writer->L->isolate->libraries.is_sandboxed,
                       .has_luajit_modules = runtime.options.luajit_modules,
                       .node_count = (uint32_t)capture->nodes.count,
                       .reference_count = (uint32_t)capture->references.count,
                       .prompt_count = (uint32_t)capture->prompt_nodes.count,
                       .constant_count = (uint32_t)capture->constants.count,
                       .search_count = step_count(&writer->search_steps),
                       .external_count = step_count(&writer->external_steps),
                       .change_count = step_count(&writer->change_steps)};
  buffer_add(heap, &header, sizeof header);
  ADD_VECTOR(heap, capture->nodes);
  ADD_VECTOR(heap, capture->references);
  ADD_VECTOR(heap, capture->prompt_nodes);
  ByteBuffer *parts[] = {&writer->constants, &writer->search_steps, &writer->external_steps,
                         &writer->change_steps, &writer->text};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    buffer_add(heap, parts[i]->bytes, parts[i]->size_bytes);
    byte_buffer_free(parts[i]);
  }
}

static NOINLINE void capture_or_exit(HeapWriter *writer, const Table *module_names) {
  if (setjmp(*writer->capture.arena->on_exhausted)) out_of_memory();
  capture_all(writer, module_names);
}

bool heap_write(lua_State *L, const Externals *externals, const Table *searches, ByteBuffer *heap) {
  READING(L->isolate);
  jmp_buf on_exhausted;
  Arena arena = {.on_exhausted = &on_exhausted};
  HeapWriter writer = {.capture = {L->isolate, &arena, intercept, .is_reproducible = true},
                       .L = L,
                       .externals = externals,
                       .searches = searches};
  capture_or_exit(&writer, push_module_names(&writer));
  lua_pop(L, 1);
  write_parts(&writer, heap);
  arena_release(&arena);
  if (heap->size_bytes > UINT32_MAX) return complain("the heap is larger than 4 GiB");
  return writer.refusal_count == 0;
}
