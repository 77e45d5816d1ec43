// The copy is made breadth first. An object's copy gets its address when it is first met, and its
// contents when its turn comes. So depth costs no C stack, and a refusal gives one of the shortest
// paths.
#include "share/freeze.h"

#include "base/bytes.h"
#include "base/word_map.h"
#include "heap/copies.h"
#include "heap/external_strings.h"
#include "heap/readers.h"
#include "heap/stand_ins.h"
#include "model/foreign.h"
#include "model/held_libraries.h"
#include "share/frozen_table.h"
#include "share/identity.h"
#include "share/upvalue_use.h"
#include "vm/vm.h"

typedef struct Found {
  const Object *source;
  Object *copy;
  PathStep place;
} Found;

// The kinds of key in the freezer's map.
enum { COPY_OF_OBJECT, HANDLE_OF_OWNER, IMPORT_OF_C_FUNCTION, FROZEN_SHAPE, USE_OF_FIRST_UPVALUE };

typedef struct Freezer {
  Isolate *isolate;
  const FreezeRequest *request;
  const Table *globals;
  Arena arena;
  jmp_buf on_failure;
  WordMap map;
  VECTOR(Found *) found;
  VECTOR(Zone *) zones;                     // it has a count on each; the first is the result's
  VECTOR(lua_CFunction) foreign_functions;  // whose libraries are yet to be held
  size_t text_bytes;                        // in the copies of the isolate's own strings
  size_t external_bytes;
  int import_count;
  int buffer_count;
  Frozen *result;
  const char *refusal;  // NULL out of memory
  char path[PLACE_TEXT_BYTES];
} Freezer;

static void require_memory(Freezer *f, bool has_memory) {
  if (!has_memory) longjmp(f->on_failure, 1);
}

static NORETURN void refuse(Freezer *f, const PathStep *place, const char *reason) {
  place_describe(place, f->request->root_name, f->path);
  f->refusal = reason;
  longjmp(f->on_failure, 1);
}

static bool is_sending(const Freezer *f) { return f->request->purpose == FREEZE_TO_SEND; }

static uintptr_t *memo(Freezer *f, const void *key, uint32_t kind) {
  return word_map_place(&f->arena, &f->map, (uintptr_t)key, kind);
}

// ---- Memory ----

static Zone *new_zone(Freezer *f) {
  VECTOR_PUSH(&f->arena, f->zones, NULL);
  Zone *zone = f->zones.items[f->zones.count - 1] = zone_create(f->request->tree);
  require_memory(f, zone);
  return zone;
}

static Zone *zone_for_new_value(Freezer *f) {
  return f->request->purpose == FREEZE_TO_PATCH ? new_zone(f) : f->zones.items[0];
}

static Zone *zone_holding(const Object *copy) {
  return CONTAINER_OF(shared_prefix(copy)->owner, Zone, owner);
}

static void *allocate(Freezer *f, Zone *zone, size_t size_bytes) {
  void *memory = zone_allocate(zone, size_bytes);
  require_memory(f, memory);
  return memory;
}

static SharedPrefix next_prefix(const Freezer *f, Zone *zone) {
  return (SharedPrefix){.owner = &zone->owner, .index = (uint32_t)f->found.count};
}

static void add_found(Freezer *f, const Object *source, Object *copy, const PathStep *place) {
  Found *found = arena_allocate(&f->arena, sizeof *found);
  *found = (Found){source, copy, *place};
  VECTOR_PUSH(&f->arena, f->found, found);
}

// `source` is needed only if the copy is to be filled from it.
static void *new_object(Freezer *f, Zone *zone, ObjectKind kind, const Object *source,
                        size_t size_bytes, const PathStep *place) {
  SharedPrefix prefix = next_prefix(f, zone);
  size_t prefix_bytes = is_sending(f) ? sizeof prefix : sizeof(Owner *);
  Object *copy = append_bytes(allocate(f, zone, prefix_bytes + size_bytes),
                              (char *)(&prefix + 1) - prefix_bytes, prefix_bytes);
  *copy = (Object){.kind = kind, .marks = MARK_SHARED};
  add_found(f, source, copy, place);
  return copy;
}

// ---- Meeting values ----

// Whether `zone` now keeps the atom. A patch's own keys and values end up in the table that it
// changes, and no edge leads from there to an atom, so that table's zone must keep them too.
static bool keep_atom(Freezer *f, Zone *zone, const String *atom, bool is_own_value) {
  if (!(atom->object.marks & MARK_COUNTED)) return true;
  Zone *patched = f->request->patched_zone;
  if (is_own_value && patched && !zone_keep_patched_atom(patched, atom)) return false;
  require_memory(f, interned_set_add(&zone->interned, atom_handle(atom)));
  return true;
}

// Views share their bytes, and a patch copies a string for each key that has it. So the copies can
// be far larger than the heap that they come from, and must be held to what that heap could grow
// to.
static void account_for_text(Freezer *f, const String *source) {
  if (source->object.marks & MARK_SHARED) return;
  f->text_bytes += source->length;
  size_t held_bytes = heap_charged_bytes(f->isolate);
  if (f->text_bytes > held_bytes)
    require_memory(f, heap_has_room(f->isolate, f->text_bytes - held_bytes));
}

static String *share_long_string(Freezer *f, Zone *zone, String *source, const PathStep *place) {
  FrozenView *copy = new_object(f, zone, KIND_STRING_VIEW, NULL, sizeof *copy, place);
  ExternalBytes external = external_bytes_export(f->isolate, source);
  if (!external.owner) {
    account_for_text(f, source);
    external = external_bytes_copy(source);
    require_memory(f, external.owner);
  }
  copy->view.hash = source->hash;
  copy->view.length = source->length;
  copy->view.bytes = external.bytes;
  copy->owner = external.owner;
  f->external_bytes += external.owner->size_bytes;
  bool is_held = zone_depend_on(zone, external.owner);
  owner_release(external.owner);
  require_memory(f, is_held);
  return (String *)copy;
}

// A string is copied into the zone that refers to it, so that it keeps no other alive.
static String *copy_string(Freezer *f, Zone *holder, String *source, const PathStep *place) {
  bool is_own_value = place->holder && !place->holder->holder;
  String *copy = string_atom_id(source) ? source : NULL;
  if (!copy && string_is_short(source)) {
    copy = atom_find(heap_interned(f->isolate), source->bytes, source->length, source->hash);
  }
  if (copy && keep_atom(f, holder, copy, is_own_value)) return copy;
  Zone *zone = is_own_value ? zone_for_new_value(f) : holder;
  copy = (String *)*memo(f, source, COPY_OF_OBJECT);
  if (copy && zone_holding(&copy->object) == zone) return copy;
  if (is_sending(f) && source->length >= LEAST_EXTERNAL_LENGTH) {
    copy = share_long_string(f, zone, source, place);
  } else {
    account_for_text(f, source);
    void *memory = allocate(f, zone, shared_string_size_bytes(source->length));
    copy = shared_string_place(memory, next_prefix(f, zone), string_bytes(source), source->length);
    add_found(f, &source->object, &copy->object, place);
  }
  *memo(f, source, COPY_OF_OBJECT) = (uintptr_t)copy;
  return copy;
}

// NULL if the copy is to be a dictionary. A class is one, for the sake of its lookup cache. So is a
// patch's own table, whose keys must pass through copy_string().
static Shape *shape_for_copy(Freezer *f, const Table *table) {
  Shape *source = table->shape;
  if (shape_is_dictionary(source)) return NULL;
  if (f->request->patched_zone && table == f->request->values[0].as.table) return NULL;
  if (is_sending(f)) return source;
  if (source->events & EVENT_BIT(EVENT_INDEX)) return NULL;
  Shape *shape = (Shape *)*memo(f, source, FROZEN_SHAPE);
  if (shape) return shape;
  shape = runtime.shapes.frozen_empty;
  for (uint32_t slot = 0; shape && slot < source->count; slot++) {
    shape = shape_add_transition(heap_interned(f->isolate), shape, source->keys[slot].as.string);
  }
  *memo(f, source, FROZEN_SHAPE) = (uintptr_t)shape;
  return shape;
}

static Table *start_table(Freezer *f, Table *source, const PathStep *place) {
  if (source == f->globals) refuse(f, place, "is the table of globals");
  require_memory(f, !table_is_blank(source) || copies_fill(f->isolate, source));
  size_t length = source->array_length, slot_count = 0;
  while (length && *cell_tag(source->array, length - 1) == TAG_NIL) length--;
  Shape *shape = shape_for_copy(f, source);
  for (uint32_t slot = 0; slot < source->shape->count; slot++) {
    slot_count += shape || *cell_tag(source->slots, slot) != TAG_NIL;
  }
  size_t slot_bytes =
      shape ? cells_size_bytes(slot_count) : frozen_dictionary_size_bytes(slot_count);
  bool has_zero_item = table_zero_item(source).tag != TAG_NIL;
  size_t room = length + has_zero_item;
  Table *copy = new_object(f, zone_for_new_value(f), KIND_TABLE, &source->object,
                           sizeof *copy + slot_bytes + cells_size_bytes(room), place);
  copy->flags = TABLE_IS_READ_ONLY | (has_zero_item ? TABLE_HAS_ZERO_CELL : 0);
  if (shape) {
    require_memory(f, shape_hold(&zone_holding(&copy->object)->interned, shape));
    copy->shape = shape;
    copy->slots = frozen_cells_place(copy + 1, slot_count);
    copy->slot_capacity = (uint8_t)slot_count;
  } else {
    frozen_dictionary_place(copy, copy + 1, slot_count);
  }
  copy->array = frozen_cells_place((char *)(copy + 1) + slot_bytes, room);
  copy->array_length = copy->array_capacity = (uint32_t)length;
  return copy;
}

static Closure *start_closure(Freezer *f, const Closure *source, const PathStep *place) {
  FunctionInfo *info = source->info;
  Zone *zone = zone_for_new_value(f);
  Closure *copy = new_object(f, zone, KIND_CLOSURE, &source->object,
                             sizeof *copy + info->upvalue_count * sizeof(Upvalue *), place);
  copy->function_id = source->function_id;
  copy->info = info;
  require_memory(f, zone_depend_on(zone, &info->script->owner));
  return copy;
}

// A handle that waits to be finalized has a successor, if its owner has come again meanwhile.
static FrozenReference *refer_to_owner(Freezer *f, Value handle, const PathStep *place) {
  Owner *owner = handle_owner(handle, f->request->handle_metatable);
  if (!owner) refuse(f, place, value_is_foreign(handle) ? "is C data" : "is a userdata");
  FrozenReference *reference = (FrozenReference *)*memo(f, owner, HANDLE_OF_OWNER);
  if (reference) return reference;
  Zone *zone = zone_for_new_value(f);
  reference = new_object(f, zone, KIND_USERDATA, NULL, sizeof *reference, place);
  reference->owner = owner;
  require_memory(f, zone_depend_on(zone, owner));
  *memo(f, owner, HANDLE_OF_OWNER) = (uintptr_t)reference;
  return reference;
}

static FrozenReference *start_buffer(Freezer *f, Value source, const PathStep *place) {
  if (!is_sending(f)) refuse(f, place, "is a buffer");
  if (buffer_borrows_c_data(buffer_of(source.as.userdata))) {
    refuse(f, place, "is a buffer that refers to C data");
  }
  Zone *zone = zone_for_new_value(f);
  FrozenReference *copy = new_object(f, zone, KIND_USERDATA, source.as.object, sizeof *copy, place);
  copy->buffer = allocate(f, zone, sizeof *copy->buffer);
  copy->original = source;
  f->buffer_count++;
  return copy;
}

static void *start_object(Freezer *f, Value value, const PathStep *place) {
  switch (object_kind(value.as.object)) {
    case KIND_TABLE: return start_table(f, value.as.table, place);
    case KIND_CLOSURE: return start_closure(f, value.as.closure, place);
    case KIND_USERDATA:
      return value_is_buffer(value) ? start_buffer(f, value, place)
                                    : refer_to_owner(f, value, place);
    case KIND_C_CLOSURE: refuse(f, place, "is a C function with upvalues");
    case KIND_THREAD: refuse(f, place, "is a thread");
    case KIND_STRING:  // see copy_string()
    case KIND_STRING_VIEW:
    case KIND_STRING_BUFFER:
    case KIND_STRING_EXTERNAL:
    case KIND_UPVALUE:  // see copy_upvalue()
    case KIND_FREE: break;
  }
  __builtin_unreachable();
}

// A patch's own table is always copied, since its keys and values must pass through copy_string().
static bool keeps_identity(const Freezer *f, Value value, const PathStep *place) {
  if (f->request->patched_zone && !place->holder) return false;
  const Zone *zone = zone_of(value);
  return zone && (f->request->purpose != FREEZE_TO_PUBLISH || zone->tree != f->request->tree);
}

// NULL unless the value is an import. Once an object has been met, it stays what it was then.
static FrozenReference *refer_to_import(Freezer *f, Value value, const PathStep *place) {
  bool is_object = tag_is_object(value.tag);
  if (is_object ? value.as.object->marks & MARK_SHARED : value.tag != TAG_C_FUNCTION) return NULL;
  uint32_t kind = is_object ? COPY_OF_OBJECT : IMPORT_OF_C_FUNCTION;
  const Importer *importer = f->request->importer;
  Object *known = (Object *)*memo(f, value.as.pointer, kind);
  if (known) return (FrozenReference *)frozen_reference(known);
  if (!importer->takes(importer, value, place)) return NULL;
  Zone *zone = zone_for_new_value(f);
  FrozenReference *reference = new_object(f, zone, KIND_USERDATA, NULL, sizeof *reference, place);
  reference->import_number = ++f->import_count;
  reference->original = value;
  place_describe(place, f->request->root_name, f->path);
  reference->path = memcpy(allocate(f, zone, strlen(f->path) + 1), f->path, strlen(f->path));
  *memo(f, value.as.pointer, kind) = (uintptr_t)reference;
  return reference;
}

// The value to store in `holder`, which is linked to it.
static Value meet(Freezer *f, Zone *holder, Value value, PathStep place) {
  FrozenReference *import;
  if (value.tag == TAG_STRING) {
    value.as.string = copy_string(f, holder, value.as.string, &place);
  } else if (f->request->importer && (import = refer_to_import(f, value, &place))) {
    value = value_pointer(TAG_USERDATA, import);
  } else if (value.tag == TAG_C_FUNCTION && !held_libraries_cover(value.as.c_function)) {
    VECTOR_PUSH(&f->arena, f->foreign_functions, value.as.c_function);
  } else if (tag_is_object(value.tag) && !keeps_identity(f, value, &place)) {
    void *copy = (void *)*memo(f, value.as.object, COPY_OF_OBJECT);
    if (!copy) copy = start_object(f, value, &place);
    *memo(f, value.as.object, COPY_OF_OBJECT) = (uintptr_t)copy;
    value.as.pointer = copy;
  }
  require_memory(f, zone_link(holder, zone_of(value)));
  return value;
}

// ---- Filling copies ----

static void fill_table(Freezer *f, const Table *source, Table *copy, const PathStep *place) {
  Zone *zone = zone_holding(&copy->object);
  for (uint32_t i = 0; i < copy->array_length; i++) {
    PathStep item = {place, AT_FIELD, value_integer(i + 1L)};
    cell_store(copy->array, i, meet(f, zone, cell_load(source->array, i), item));
  }
  if (table_has_zero_cell(copy)) {
    PathStep item = {place, AT_FIELD, value_integer(0)};
    cell_store(copy->array, copy->array_capacity, meet(f, zone, table_zero_item(source), item));
  }
  for (uint32_t slot = 0; slot < source->shape->count; slot++) {
    Value key = key_value(&source->shape->keys[slot]), value = cell_load(source->slots, slot);
    if (value.tag == TAG_NIL) continue;
    value = meet(f, zone, value, (PathStep){place, AT_FIELD, key});
    if (shape_is_dictionary(copy->shape)) {
      frozen_dictionary_add(copy, meet(f, zone, key, (PathStep){place, AT_KEY}), value);
    } else {
      cell_store(copy->slots, slot, value);
    }
  }
  if (!source->metatable) return;
  // A stand-in takes the place of a different table for each of its users, so each gets a copy.
  if (metatable_is_stand_in(source->metatable)) *memo(f, source->metatable, COPY_OF_OBJECT) = 0;
  copy->metatable =
      meet(f, zone, value_table(source->metatable), (PathStep){place, AT_METATABLE}).as.table;
}

// The message may share the bytes of the storage, so from now on the sender only borrows them.
static void fill_buffer(Freezer *f, const FrozenReference *copy, const PathStep *place) {
  Userdata *source = copy->original.as.userdata;
  for (int i = 0; i < BUFFER_VALUE_COUNT; i++) {
    PathStep inside = {place, AT_USER_VALUE, value_integer(i + 1)};
    copy->buffer->user_values[i] =
        meet(f, zone_holding(&copy->object), value_load(&source->user_values[i]), inside);
  }
  copy->buffer->layout = *buffer_of(source);
  buffer_of(source)->capacity = 0;
}

static unsigned use_of(Freezer *f, FunctionInfo *info, int index) {
  enum { IS_KNOWN = 1 << 8 };
  uintptr_t *use = memo(f, info, USE_OF_FIRST_UPVALUE + (uint32_t)index);
  if (!*use) *use = upvalue_use(info, index) | IS_KNOWN;
  require_memory(f, !(*use & UPVALUE_USE_UNKNOWN));
  return (unsigned)*use;
}

// One that holds the globals gets no location.
static Upvalue *copy_upvalue(Freezer *f, Zone *zone, const Upvalue *source, unsigned use,
                             PathStep place) {
  if (use & UPVALUE_IS_ASSIGNED && !is_sending(f)) refuse(f, &place, "is assigned to");
  const Value *value = source->location;
  bool is_globals = !value || (value->tag == TAG_TABLE && value->as.table == f->globals);
  // Where modules are imported, so is _G, under any name.
  if (is_globals && use & UPVALUE_IS_NOT_ENVIRONMENT && !f->request->importer)
    refuse(f, &place, "is the table of globals");
  Upvalue *copy = (Upvalue *)*memo(f, source, COPY_OF_OBJECT);
  if (copy) return copy;
  copy = new_object(f, zone, KIND_UPVALUE, &source->object, sizeof *copy, &place);
  *memo(f, source, COPY_OF_OBJECT) = (uintptr_t)copy;
  copy->content = is_globals ? CONTENT_VARIES : content_for_copy(source->content);
  if (is_globals) return copy;
  copy->location = &copy->closed;
  copy->closed = meet(f, zone, value_load(value), place);
  upvalue_settle(copy);
  return copy;
}

static void fill_closure(Freezer *f, const Closure *source, Closure *copy, const PathStep *place) {
  Zone *zone = zone_holding(&copy->object);
  for (int i = 0; i < source->info->upvalue_count; i++) {
    PathStep inside = {place, AT_UPVALUE, value_integer(i + 1), source->info->upvalues[i].name};
    copy->upvalues[i] =
        copy_upvalue(f, zone, source->upvalues[i], use_of(f, source->info, i), inside);
    require_memory(f, zone_link(zone, zone_holding(&copy->upvalues[i]->object)));
  }
}

// ---- The whole job ----

// The dynamic linker may make this wait, so it comes when the sources are no longer being read.
static void hold_libraries(Freezer *f) {
  bool are_held = true;
  reader_stop(f->isolate);
  for (int i = 0; are_held && i < f->foreign_functions.count; i++) {
    are_held = held_libraries_add(f->foreign_functions.items[i]);
  }
  reader_start(f->isolate);
  require_memory(f, are_held);
}

static void freeze_all(Freezer *f) {
  const FreezeRequest *request = f->request;
  Zone *zone = new_zone(f);
  Frozen *frozen = allocate(f, zone, sizeof *frozen + request->value_count * sizeof(Value));
  *frozen = (Frozen){zone, NULL, (Value *)(frozen + 1), request->value_count};
  for (int i = 0; i < request->value_count; i++) {
    PathStep root = {NULL, AT_ROOT, is_sending(f) ? value_integer(i + 1) : value_nil()};
    frozen->values[i] = meet(f, zone, value_load(&request->values[i]), root);
  }
  for (int i = 0; i < f->found.count; i++) {
    const Found *found = f->found.items[i];
    if (found->copy->kind == KIND_TABLE) {
      fill_table(f, (const Table *)found->source, (Table *)found->copy, &found->place);
    } else if (found->copy->kind == KIND_CLOSURE) {
      fill_closure(f, (const Closure *)found->source, (Closure *)found->copy, &found->place);
    } else if (found->copy->kind == KIND_USERDATA && frozen_reference(found->copy)->buffer) {
      fill_buffer(f, frozen_reference(found->copy), &found->place);
    }
  }
  if (is_sending(f) && f->found.count) {
    frozen->object_count = f->found.count;
    frozen->objects = allocate(f, zone, f->found.count * sizeof(Object *));
    for (int i = 0; i < f->found.count; i++) frozen->objects[i] = f->found.items[i]->copy;
  }
  frozen->external_bytes = f->external_bytes;
  frozen->buffer_count = f->buffer_count;
  if (f->foreign_functions.count) hold_libraries(f);
  f->result = frozen;
}

static NOINLINE void try_freezing(Freezer *f) {
  f->arena.on_exhausted = &f->on_failure;
  if (setjmp(f->on_failure) == 0) freeze_all(f);
}

Frozen *freeze(lua_State *L, const FreezeRequest *request) {
  Value globals = table_get_integer(L->isolate->registry.as.table, LUA_RIDX_GLOBALS);
  Freezer f = {.isolate = L->isolate,
               .request = request,
               .globals = globals.tag == TAG_TABLE ? globals.as.table : NULL};
  try_freezing(&f);
  // The newest goes first, so each finds at once that the one which led to it is still held.
  for (int i = f.zones.count; i-- > (f.result ? 1 : 0);) {
    if (f.zones.items[i]) zone_release(f.zones.items[i]);
  }
  arena_release(&f.arena);
  if (f.result) return f.result;
  if (!f.refusal) vm_throw_out_of_memory(L);
  vm_error(L, "cannot %s: %s %s", request->purpose == FREEZE_TO_SEND ? "send" : "share", f.path,
           f.refusal);
}
