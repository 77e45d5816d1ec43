#include "module/heap_snapshot/captions.h"

#include <inttypes.h>
#include <stdio.h>

#include "front/compile.h"
#include "front/function_names.h"
#include "model/foreign.h"
#include "share/frozen_table.h"

// A table with no other class is named by this many of its fields.
enum { SHOWN_FIELD_COUNT = 4 };

void caption_add(Caption *caption, const char *bytes, size_t length) {
  length = MINIMUM(length, sizeof caption->bytes - caption->length);
  memcpy(caption->bytes + caption->length, bytes, length);
  caption->length += length;
}

void caption_add_text(Caption *caption, const char *text) {
  caption_add(caption, text, strlen(text));
}

void caption_add_number(Caption *caption, int64_t number) {
  char text[24];
  snprintf(text, sizeof text, "%" PRId64, number);
  caption_add_text(caption, text);
}

static void add_string(Caption *caption, const String *string) {
  caption_add(caption, string_bytes(string), string->length);
}

void caption_add_key(Caption *caption, Value key) {
  if (key.tag == TAG_STRING) return add_string(caption, key.as.string);
  char text[48];
  if (key.tag == TAG_INTEGER) {
    snprintf(text, sizeof text, "[%" PRId64 "]", key.as.integer);
  } else if (key.tag == TAG_FLOAT) {
    snprintf(text, sizeof text, "[%.14g]", key.as.number);
  } else if (tag_has_payload(key.tag)) {
    snprintf(text, sizeof text, "[%s: 0x%" PRIx64 "]",
             key.tag == TAG_C_FUNCTION ? "function" : "userdata", key.as.bits);
  } else {
    snprintf(text, sizeof text, "[%s]", key.tag == TAG_TRUE ? "true" : "false");
  }
  caption_add_text(caption, text);
}

// ---- Functions ----

static void add_chunk(Caption *caption, const Script *script) {
  char source[LUA_IDSIZE] = "?";
  const String *name = script->chunk_name;
  if (name) chunk_short_name(name->bytes, name->length, source);
  caption_add_text(caption, source);
}

// Such as "function Queue:push queue.lua:12".
static void add_function(Caption *caption, const char *what, const FunctionInfo *info, int line) {
  FunctionName name = function_defined_name(info);
  caption_add_text(caption, what);
  caption_add(caption, name.start, name.length);
  if (name.length) caption_add_text(caption, " ");
  add_chunk(caption, info->script);
  caption_add_text(caption, ":");
  caption_add_number(caption, line);
}

static void add_frame(Caption *caption, const Frame *frame) {
  if (!frame_is_lua(frame->base)) return caption_add_text(caption, "frame of a C function");
  const FunctionInfo *info = frame_info(frame->base);
  int line = frame_bytecode(frame->base) ? frame_line(frame) : -1;
  add_function(caption, "frame of ", info, line < 0 ? info->first_line : line);
}

// ---- Tables and userdata ----

// A metatable such as {__index = Class} may be one object's own, so the class's __name counts too.
static bool add_declared_class(Caption *caption, const Table *metatable) {
  Value name = metatable_get(metatable, EVENT_NAME), index = metatable_get(metatable, EVENT_INDEX);
  if (name.tag != TAG_STRING && index.tag == TAG_TABLE && !table_is_blank(index.as.table))
    name = metatable_get(index.as.table, EVENT_NAME);
  if (name.tag == TAG_STRING) add_string(caption, name.as.string);
  return name.tag == TAG_STRING;
}

// A dictionary's keys are mostly data, and would put each such table in a class of its own.
static void add_table(Caption *caption, const Isolate *isolate, const Table *table) {
  if (table == isolate->registry.as.table) return caption_add_text(caption, "registry");
  if (table == globals_table(isolate)) return caption_add_text(caption, "_G");
  if (table_is_blank(table)) return caption_add_text(caption, "table (not yet copied)");
  if (add_declared_class(caption, table->metatable)) return;
  caption_add_text(caption, "table");
  const Shape *shape = table->shape;
  if (!shape->count || (shape_is_dictionary(shape) && !shape->is_forwarding)) return;
  for (uint32_t i = 0; i < MINIMUM(shape->count, SHOWN_FIELD_COUNT); i++) {
    caption_add_text(caption, i ? ", " : " {");
    add_string(caption, shape->keys[i].as.string);
  }
  caption_add_text(caption, shape->count > SHOWN_FIELD_COUNT ? ", ...}" : "}");
}

// The name of a struct or a number, under at most a few pointers and arrays.
static void add_c_type(Caption *caption, const Userdata *type, int depth_left) {
  uint8_t kind = foreign_type_of(type)->kind;
  Value name = type->user_values[TYPE_NAME], element = type->user_values[TYPE_ELEMENT];
  bool is_array = kind == FOREIGN_KIND_ARRAY;
  if ((is_array || kind == FOREIGN_KIND_POINTER) && depth_left) {
    add_c_type(caption, element.as.userdata, depth_left - 1);
    caption_add_text(caption, is_array ? "[]" : "*");
  } else if (name.tag == TAG_STRING) {
    add_string(caption, name.as.string);
  } else {
    caption_add_text(caption, kind == FOREIGN_KIND_VOID ? "void" : "?");
  }
}

static void add_userdata(Caption *caption, const Userdata *userdata) {
  if (userdata->foreign_form == FOREIGN_TYPE || userdata->foreign_form == FOREIGN_MEMBERS) {
    caption_add_text(caption, "ctype");
  } else if (userdata->foreign_form) {
    caption_add_text(caption, "cdata ");
    add_c_type(caption, userdata->foreign_type, 3);
  } else if (!add_declared_class(caption, userdata->metatable)) {
    caption_add_text(caption, "userdata");
  }
}

// ---- Any thing ----

static NodeType add_object(Caption *caption, const Isolate *isolate, const Object *object) {
  switch (object_kind(object)) {
    case KIND_TABLE: add_table(caption, isolate, (const Table *)object); break;
    case KIND_USERDATA: add_userdata(caption, (const Userdata *)object); break;
    case KIND_C_CLOSURE: caption_add_text(caption, "C function"); break;
    case KIND_CLOSURE: {
      const FunctionInfo *info = ((const Closure *)object)->info;
      add_function(caption, "function ", info, info->first_line);
      break;
    }
    case KIND_THREAD: {
      bool is_main = &((const Thread *)object)->state == isolate->main_thread;
      caption_add_text(caption, is_main ? "main thread" : "coroutine");
      break;
    }
    case KIND_STRING: add_string(caption, (const String *)object); return NODE_TYPE_STRING;
    case KIND_STRING_VIEW: add_string(caption, (const String *)object); return NODE_TYPE_SLICED;
    case KIND_STRING_BUFFER:
    case KIND_STRING_EXTERNAL:
      caption_add_text(caption, "bytes of long strings");
      return NODE_TYPE_OBJECT;
    case KIND_UPVALUE: caption_add_text(caption, "upvalue"); return NODE_TYPE_HIDDEN;
    case KIND_FREE: UNREACHABLE();
  }
  if (object->marks & MARK_SHARED) caption_add_text(caption, " (shared)");
  return NODE_TYPE_OBJECT;
}

static NodeType add_uncopied(Caption *caption, const Isolate *isolate, const ImageNode *node) {
  if (node->tag == KIND_UPVALUE) {
    caption_add_text(caption, "upvalue");
    return NODE_TYPE_HIDDEN;
  }
  if (node->tag == TAG_CLOSURE && !(node->flags & NODE_IS_GIVEN)) {
    const FunctionInfo *info = image_node_function(isolate, node);
    add_function(caption, "function ", info, info->first_line);
  } else {
    add_string(caption, runtime.strings.type_names[tag_public_type(node->tag)]);
  }
  caption_add_text(caption, " (not yet copied)");
  return NODE_TYPE_OBJECT;
}

NodeType caption_add_thing(Caption *caption, const Isolate *isolate, Thing thing,
                           const Frame *frame) {
  switch (thing.kind) {
    case THING_OBJECT:
    case THING_SHARED: return add_object(caption, isolate, thing.address);
    case THING_UNCOPIED: return add_uncopied(caption, isolate, thing.address);
    case THING_SCRIPT: add_chunk(caption, thing.address); return NODE_TYPE_CODE;
    case THING_FRAME: add_frame(caption, frame); break;
    case THING_ROOTS: break;
  }
  return NODE_TYPE_SYNTHETIC;
}

// ---- Sizes ----

// A zone does not record the size of each object, so this works it out from the layout.
static size_t shared_size_bytes(const Object *object) {
  if (object->kind == KIND_STRING)
    return shared_string_size_bytes(((const String *)object)->length);
  if (object->kind == KIND_CLOSURE)
    return sizeof(Closure) + ((const Closure *)object)->info->upvalue_count * sizeof(Upvalue *);
  if (object->kind == KIND_UPVALUE) return sizeof(Upvalue);
  if (object->kind != KIND_TABLE) return 0;
  const Table *table = (const Table *)object;
  const Shape *shape = table->shape;
  return sizeof(Table) + cells_size_bytes(table_array_room(table)) +
         (shape_is_dictionary(shape) ? frozen_dictionary_size_bytes(shape->capacity)
                                     : cells_size_bytes(shape->count));
}

size_t thing_size_bytes(Thing thing) {
  switch (thing.kind) {
    case THING_OBJECT: return object_charged_bytes(thing.address);
    case THING_SHARED: return shared_size_bytes(thing.address);
    case THING_SCRIPT: return owner_size_bytes(&((const Script *)thing.address)->owner);
    default: return 0;
  }
}
