#include "module/heap_snapshot/things.h"

#include "heap/table.h"
#include "vm/tiering.h"

typedef struct TieWalk {
  Isolate *isolate;
  TieVisit *visit;
  void *data;
  uint8_t weakness;              // of the table that is being visited
  const HeapReference *upvalue;  // the one whose content is being visited, or NULL
} TieWalk;

Thing thing_of_value(Value value) {
  if (value.tag == TAG_UNCOPIED) return (Thing){value.as.pointer, THING_UNCOPIED};
  return (Thing){value.as.object,
                 value.as.object->marks & MARK_SHARED ? THING_SHARED : THING_OBJECT};
}

Table *globals_table(const Isolate *isolate) {
  Value globals = table_get_integer(isolate->registry.as.table, LUA_RIDX_GLOBALS);
  return globals.tag == TAG_TABLE ? globals.as.table : NULL;
}

static void tie_to(const TieWalk *walk, Value value, Tie tie) {
  if (!tag_is_object(value.tag)) return;
  tie.target = thing_of_value(value);
  walk->visit(walk->data, &tie);
}

static void tie_named(const TieWalk *walk, Value value, EdgeType type, const char *name) {
  tie_to(walk, value, (Tie){.type = type, .name = name});
}

// ---- Tables ----

// A string never makes an entry of a weak table go, and nor does anything shared.
static bool can_die(Value value) {
  return value.tag > TAG_STRING && thing_of_value(value).kind == THING_OBJECT;
}

// The name of a field is no part of the table's cost unless the isolate has made that string.
static void tie_key(const TieWalk *walk, Value key, bool is_weak) {
  if (key.tag != TAG_STRING) {
    tie_named(walk, key, is_weak ? EDGE_WEAK : EDGE_INTERNAL, "(key)");
  } else if (thing_of_value(key).kind == THING_OBJECT) {
    tie_to(walk, key, (Tie){.type = EDGE_HIDDEN});
  }
}

static void tie_entry(const TieWalk *walk, Value key, Value value) {
  bool has_weak_key = walk->weakness & TABLE_WEAK_KEYS && can_die(key);
  bool has_weak_value = walk->weakness & TABLE_WEAK_VALUES && can_die(value);
  tie_key(walk, key, has_weak_key);
  Tie tie = {.type = EDGE_PROPERTY, .key = key, .is_ephemeral = has_weak_key && !has_weak_value};
  if (has_weak_key || has_weak_value) {
    tie.type = EDGE_WEAK;
  } else if (key.tag == TAG_INTEGER && key.as.bits <= INT32_MAX) {
    tie.type = EDGE_ELEMENT;
    tie.index = (uint32_t)key.as.integer;
  }
  tie_to(walk, value, tie);
}

// ---- Frames ----

static const char *name_of_slot(const Frame *frame, const Value *slot) {
  if (slot == frame->base - 1 || slot == frame_origin(frame->base) - 1) return "(function)";
  if (slot < frame->base) return "(vararg)";
  const Bytecode *bytecode = frame_is_lua(frame->base) ? frame_bytecode(frame->base) : NULL;
  if (!bytecode) return NULL;
  const char *name = local_variable_name(bytecode, frame->pc, (int)(slot - frame->base));
  return name ? name : "(temporary)";
}

static void tie_slots(const TieWalk *walk, const Frame *frame) {
  for (const Value *slot = frame_origin(frame->base) - 1; slot < frame->end; slot++) {
    if (!tag_is_object(slot->tag)) continue;
    const char *name = name_of_slot(frame, slot);
    Tie tie = {.type = EDGE_VARIABLE, .name = name ? name : "stack index"};
    if (!name) tie.index = (uint32_t)(slot - frame->base) + 1;
    tie_to(walk, value_load(slot), tie);
  }
}

// The slots of a placeholder, or of the host's frame, count as the thread's own.
static void tie_frames(const TieWalk *walk, const lua_State *L) {
  Frame frame = frame_innermost(L);
  uint32_t level = 0;
  do {
    frames_complete(walk->isolate, frame_origin(frame.base));
    if (frame_is_placeholder(frame.base)) {
      tie_slots(walk, &frame);
    } else {
      Tie tie = {{frame.base, THING_FRAME}, EDGE_INTERNAL, "frame", ++level, .frame = frame};
      walk->visit(walk->data, &tie);
    }
  } while (frame_step_out(L, &frame));
}

// ---- Any thing ----

static void follow(void *data, const HeapReference *reference);

static void follow_all(TieWalk *walk, Thing thing) {
  if (thing.kind == THING_UNCOPIED) {
    references_of_image_node(walk->isolate, thing.address, follow, walk);
  } else {
    references_of_object(walk->isolate, thing.address, follow, walk);
  }
}

// The Upvalue itself is kept only for its size, and has no ties, so that no path goes through it.
static void tie_upvalue(const TieWalk *walk, const HeapReference *upvalue) {
  tie_to(walk, upvalue->value, (Tie){.type = EDGE_HIDDEN, .index = upvalue->index});
  TieWalk inside = *walk;
  inside.upvalue = upvalue;
  follow_all(&inside, thing_of_value(upvalue->value));
}

static void tie_numbered(const TieWalk *walk, Value value, const char *name, uint32_t index) {
  tie_to(walk, value, (Tie){.type = EDGE_VARIABLE, .name = name, .index = index + 1});
}

static void tie_content(const TieWalk *walk, Value value) {
  if (!walk->upvalue) return;
  if (walk->upvalue->name) return tie_named(walk, value, EDGE_VARIABLE, walk->upvalue->name);
  tie_numbered(walk, value, "upvalue", walk->upvalue->index);
}

static void follow(void *data, const HeapReference *reference) {
  const TieWalk *walk = data;
  Value value = reference->value;
  switch (reference->role) {
    case REFERS_AS_ROOT: return tie_named(walk, value, EDGE_SHORTCUT, reference->name);
    case REFERS_AS_ITEM:
    case REFERS_AS_ZERO_ITEM:
    case REFERS_AS_FIELD: return tie_entry(walk, reference->key, value);
    case REFERS_AS_METATABLE: return tie_named(walk, value, EDGE_INTERNAL, "metatable");
    case REFERS_AS_UPVALUE: return tie_upvalue(walk, reference);
    case REFERS_AS_CONTENT: return tie_content(walk, value);
    case REFERS_AS_C_UPVALUE: return tie_numbered(walk, value, "upvalue", reference->index);
    case REFERS_AS_USER_VALUE: return tie_numbered(walk, value, "user value", reference->index);
    case REFERS_AS_C_TYPE: return tie_named(walk, value, EDGE_INTERNAL, "C type");
    case REFERS_AS_RESUMER: return tie_named(walk, value, EDGE_INTERNAL, "resumer");
    case REFERS_AS_HOLDER: return tie_named(walk, value, EDGE_INTERNAL, "parent");
    case REFERS_AS_STAND_IN:
    case REFERS_AS_OPEN_UPVALUE: return tie_to(walk, value, (Tie){.type = EDGE_HIDDEN});
    case REFERS_AS_STACK_SLOT: return;  // tie_frames() knows their names
  }
}

static void tie_object(TieWalk *walk, Thing thing) {
  const Object *object = thing.address;
  if (object->kind == KIND_TABLE && table_is_blank(thing.address)) {
    thing = (Thing){((const Table *)object)->origin, THING_UNCOPIED};
  } else if (object->kind == KIND_TABLE) {
    walk->weakness = table_weakness(thing.address);
  } else if (object->kind == KIND_THREAD) {
    tie_frames(walk, &((const Thread *)object)->state);
  } else if (object->kind == KIND_CLOSURE) {
    const Script *script = ((const Closure *)object)->info->script;
    walk->visit(walk->data, &(Tie){{script, THING_SCRIPT}, EDGE_INTERNAL, "script"});
  }
  follow_all(walk, thing);
}

static void tie_roots(TieWalk *walk, lua_State *running) {
  Table *globals = globals_table(walk->isolate);
  if (globals) tie_named(walk, value_table(globals), EDGE_SHORTCUT, "_G");
  references_of_roots(walk->isolate, follow, walk);
  if (running == walk->isolate->main_thread) return;
  tie_named(walk, value_pointer(TAG_THREAD, thread_of(running)), EDGE_SHORTCUT,
            "running coroutine");
}

void thing_visit_ties(Isolate *isolate, Thing thing, const Frame *frame, TieVisit *visit,
                      void *data) {
  TieWalk walk = {isolate, visit, data};
  switch (thing.kind) {
    case THING_ROOTS: return tie_roots(&walk, (lua_State *)thing.address);
    case THING_OBJECT:
    case THING_SHARED: return tie_object(&walk, thing);
    case THING_UNCOPIED: return follow_all(&walk, thing);
    case THING_FRAME: return tie_slots(&walk, frame);
    case THING_SCRIPT: return;
  }
}
