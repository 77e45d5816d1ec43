// Unpacking a message *thaws* it: each frozen object gets an empty local copy, and then the copies
// are filled. Thawing never collects, so the copies need no roots. If it fails, they are garbage.
#include "base/memory.h"
#include "heap/buffers.h"
#include "heap/collector.h"
#include "heap/external_strings.h"
#include "heap/strings.h"
#include "model/upper_layers.h"
#include "share/adopt.h"
#include "share/frozen_table.h"
#include "share/identity.h"
#include "share/message.h"
#include "vm/allocation.h"
#include "vm/stack.h"

typedef struct Thaw {
  Isolate *isolate;
  const Message *message;
  Table *handle_metatable;
  const Table *imports;
  Object **copies;  // by index; an import has none
  bool has_failed;
} Thaw;

static int import_number(const Object *source) {
  const FrozenReference *reference = frozen_reference(source);
  return reference ? reference->import_number : 0;
}

static Value thawed(Thaw *thaw, Value value) {
  Zone *zone = zone_of(value);
  if (zone == thaw->message->zone) {
    int number = import_number(value.as.object);
    if (number) return table_get_integer(thaw->imports, number);
    value.as.object = thaw->copies[shared_prefix(value.as.object)->index];
  } else if (zone) {
    thaw->has_failed |= !share_adopt(thaw->isolate, zone);
  }
  return value;
}

static Userdata *make_buffer(Isolate *isolate) {
  Table *metatable = upper_layers.buffer_metatable(isolate);
  Buffer *buffer = metatable ? buffer_new(isolate, metatable) : NULL;
  return buffer ? buffer_userdata(buffer) : NULL;
}

// NULL out of memory.
static void *make_empty(const Thaw *thaw, const Object *source) {
  Isolate *isolate = thaw->isolate;
  switch (object_kind(source)) {
    case KIND_STRING: {
      const String *string = (const String *)source;
      return string_new(isolate, string->bytes, string->length);
    }
    case KIND_STRING_VIEW: {
      const FrozenView *string = (const FrozenView *)source;
      ExternalBytes external = {string->owner, string->view.bytes};
      return external_string_new(isolate, external, string->view.length);
    }
    case KIND_TABLE: {
      const Table *table = (const Table *)source;
      return table_new(isolate, table->shape->count,
                       table->array_length + table_has_zero_cell(table));
    }
    case KIND_CLOSURE: {
      FunctionInfo *info = ((const Closure *)source)->info;
      return heap_hold_owner(isolate, &info->script->owner) ? closure_allocate(isolate, info)
                                                            : NULL;
    }
    case KIND_USERDATA:
      if (frozen_reference(source)->buffer) return make_buffer(isolate);
      return identity_handle(isolate, frozen_reference(source)->owner, thaw->handle_metatable);
    case KIND_UPVALUE: return heap_allocate(isolate, KIND_UPVALUE, sizeof(Upvalue));
    case KIND_STRING_BUFFER:  // freezing copies no holder
    case KIND_STRING_EXTERNAL:
    case KIND_C_CLOSURE:  // and it refuses these
    case KIND_THREAD:
    case KIND_FREE: break;
  }
  __builtin_unreachable();
}

static void fill_table(Thaw *thaw, const Table *source, Table *copy) {
  for (uint32_t i = 0; i < source->array_length; i++) {
    cell_store(copy->array, i, thawed(thaw, cell_load(source->array, i)));
  }
  copy->array_length = source->array_length;
  Value zero_item = thawed(thaw, table_zero_item(source));
  thaw->has_failed |= table_set_integer(thaw->isolate, copy, 0, zero_item) != STORE_DONE;
  bool keeps_shape = !shape_is_dictionary(source->shape);
  if (keeps_shape) copy->shape = source->shape;
  for (uint32_t slot = 0; slot < source->shape->count; slot++) {
    Value value = thawed(thaw, cell_load(source->slots, slot));
    if (keeps_shape) {
      cell_store(copy->slots, slot, value);
    } else {
      Value key = thawed(thaw, key_value(&source->shape->keys[slot]));
      thaw->has_failed |= table_set(thaw->isolate, copy, key, value) != STORE_DONE;
    }
  }
  if (source->metatable) copy->metatable = thawed(thaw, value_table(source->metatable)).as.table;
}

static void fill_buffer(Thaw *thaw, const FrozenBuffer *source, Userdata *copy) {
  for (int i = 0; i < BUFFER_VALUE_COUNT; i++) {
    value_store(&copy->user_values[i], thawed(thaw, source->user_values[i]));
  }
  Buffer *buffer = buffer_of(copy);
  *buffer = source->layout;
  buffer->bytes = (char *)string_bytes(copy->user_values[BUFFER_STORAGE].as.string);
  if (!thaw->message->moves_buffers) buffer->capacity = 0;
}

static void fill(Thaw *thaw, const Object *source, Object *copy) {
  if (source->kind == KIND_TABLE) {
    fill_table(thaw, (const Table *)source, (Table *)copy);
  } else if (source->kind == KIND_CLOSURE) {
    const Closure *closure = (const Closure *)source;
    for (int i = 0; i < closure->info->upvalue_count; i++) {
      ((Closure *)copy)->upvalues[i] =
          thawed(thaw, value_pointer(KIND_UPVALUE, closure->upvalues[i])).as.pointer;
    }
  } else if (source->kind == KIND_USERDATA && frozen_reference(source)->buffer) {
    fill_buffer(thaw, frozen_reference(source)->buffer, (Userdata *)copy);
  } else if (source->kind == KIND_UPVALUE) {
    const Value *value = ((const Upvalue *)source)->location;
    Upvalue *upvalue = (Upvalue *)copy;
    upvalue->location = &upvalue->closed;
    upvalue->closed = value ? thawed(thaw, *value)
                            : table_get_integer(thaw->isolate->registry.as.table, LUA_RIDX_GLOBALS);
    upvalue->content = content_for_copy(((const Upvalue *)source)->content);
    upvalue_settle(upvalue);
  }
}

// These two are about the copy of the message's object with that index.

static bool is_finalized_table(const Thaw *thaw, int index) {
  return thaw->message->objects[index]->kind == KIND_TABLE &&
         metatable_get(((const Table *)thaw->copies[index])->metatable, EVENT_GC).tag != TAG_NIL;
}

static bool is_new_handle(const Thaw *thaw, int index) {
  const FrozenReference *reference = frozen_reference(thaw->message->objects[index]);
  return reference && reference->owner && !*handle_slot((Userdata *)thaw->copies[index]);
}

// Being watched makes an object reachable, so that is left until nothing else can fail. Handles go
// first, and so outlast the finalizers that may use them.
static bool watch_finalizers(const Thaw *thaw) {
  const Message *message = thaw->message;
  size_t count = 0;
  for (int i = 0; i < message->object_count; i++) {
    count += is_new_handle(thaw, i) || is_finalized_table(thaw, i);
  }
  if (!count) return true;
  if (!heap_reserve_finalizers(thaw->isolate, count)) return false;
  for (int i = 0; i < message->object_count; i++) {
    if (!is_new_handle(thaw, i)) continue;
    handle_fill(thaw->isolate, (Userdata *)thaw->copies[i],
                frozen_reference(message->objects[i])->owner);
  }
  for (int i = 0; i < message->object_count; i++) {
    if (is_finalized_table(thaw, i)) heap_watch_finalizer(thaw->isolate, thaw->copies[i]);
  }
  return true;
}

static bool try_thawing(lua_State *L, Thaw thaw) {
  const Message *message = thaw.message;
  if (!interned_set_add_all(heap_interned(thaw.isolate), &message->zone->interned)) return false;
  for (int i = 0; i < message->object_count; i++) {
    if (import_number(message->objects[i])) continue;
    if (!(thaw.copies[i] = make_empty(&thaw, message->objects[i]))) return false;
  }
  for (int i = 0; i < message->object_count; i++) fill(&thaw, message->objects[i], thaw.copies[i]);
  Value *results = L->top;
  for (int i = 0; i < message->value_count; i++) vm_push(L, thawed(&thaw, message->values[i]));
  heap_touch_thread(L);
  if (!thaw.has_failed && watch_finalizers(&thaw)) return true;
  values_clear(results, L->top);
  L->top = results;
  return false;
}

int message_unpack(lua_State *L, Message *message, Table *handle_metatable, const Table *imports) {
  READING(L->isolate);
  int count = message->value_count;
  size_t scratch_bytes = (message->object_count + 1UL) * sizeof(Object *);
  Thaw thaw = {L->isolate, message, handle_metatable, imports,
               memory_allocate(MEMORY_SCRATCH, scratch_bytes)};
  bool has_room = thaw.copies && vm_try_grow_stack(L, (size_t)count + LUA_MINSTACK);
  bool is_thawed = has_room && try_thawing(L, thaw);
  if (has_room && !is_thawed) {
    vm_collect_in_emergency(L);
    is_thawed = try_thawing(L, thaw);
  }
  memory_free(MEMORY_SCRATCH, thaw.copies, scratch_bytes);
  message_free(message);
  if (!is_thawed) vm_throw_out_of_memory(L);
  vm_poll(L);
  return count;
}
