// Takes a snapshot in three steps. It captures the state's objects, which finds all that must be
// refused. It keeps their constants in the snapshot's zone. And then, no longer reading, it does
// what may block: it holds the libraries of C functions, and calls the host's copiers.
#include "base/counters.h"
#include "lib/library.h"
#include "lib/package_native.h"
#include "lualib.h"
#include "model/buffer.h"
#include "model/held_libraries.h"
#include "model/script.h"
#include "platform/clock.h"
#include "platform/loaded_image.h"
#include "share/capture.h"
#include "snapshot/snapshot.h"
#include "vm/frames.h"

typedef struct Taker {
  Capture capture;
  Arena arena;
  jmp_buf on_failure;
  lua_State *L;
  CopierTables copiers;
  Value loaded_modules;
  Value native_handles;
  Zone *zone;
  apolune_Snapshot *snapshot;
  VECTOR(const void *) code_addresses;  // whose libraries are yet to be held
  VECTOR(OwnedUserdata *) userdata;     // whose copiers are yet to be called
  bool is_done;
  const char *refusal;  // NULL out of memory
  char path[PLACE_TEXT_BYTES];
} Taker;

static void require_memory(Taker *taker, bool has_memory) {
  if (!has_memory) longjmp(taker->on_failure, 1);
}

static NORETURN void refuse(Taker *taker, const PathStep *place, const char *reason) {
  place_describe(place, NULL, taker->path);
  taker->refusal = reason;
  longjmp(taker->on_failure, 1);
}

static void *allocate(Taker *taker, size_t size_bytes) {
  void *memory = zone_allocate(taker->zone, size_bytes);
  require_memory(taker, memory);
  return memory;
}

static void note_code(Taker *taker, const void *address) {
  if (address) VECTOR_PUSH(&taker->arena, taker->code_addresses, address);
}

// ---- Its life ----

static void release_zone(Owner *handles) {
  zone_release(CONTAINER_OF(handles, apolune_Snapshot, handles)->image.zone);
}

static void end_lifetime(Owner *lifetime) {
  const apolune_Snapshot *snapshot = CONTAINER_OF(lifetime, apolune_Snapshot, lifetime);
  for (const OwnedUserdata *owned = snapshot->owned_userdata; owned; owned = owned->next) {
    if (owned->copier.release)
      owned->copier.release(owned->contents->bytes, owned->contents->size_bytes);
  }
  if (threads_release()) held_libraries_release_modules();
}

// A snapshot counts as an open state. So a host whose only states are brief ones keeps its compile
// thread, and its C modules stay loaded.
static void start_snapshot(Taker *taker) {
  taker->zone = zone_create(0);
  require_memory(taker, taker->zone);
  apolune_Snapshot *snapshot = taker->snapshot = allocate(taker, sizeof *snapshot);
  snapshot->handles = (Owner){.count = 1, .destroy = release_zone};
  snapshot->lifetime = (Owner){.destroy = end_lifetime};
  snapshot->image.zone = taker->zone;
  require_memory(taker, zone_depend_on(taker->zone, &snapshot->lifetime));
  threads_hold();
}

void apolune_freesnapshot(apolune_Snapshot *snapshot) {
  if (snapshot) owner_release(&snapshot->handles);
}

// ---- Capturing ----

static bool intercept(Capture *capture, Value value, const PathStep *place, Reference *reference) {
  (void)reference;
  Taker *taker = CONTAINER_OF(capture, Taker, capture);
  const char *refusal = NULL;
  if (value.tag == TAG_THREAD) refusal = "is a coroutine";
  if (value.tag == TAG_USERDATA)
    refusal = copier_find(taker->copiers, value.as.userdata, &(Copier){0});
  if (refusal) refuse(taker, place, refusal);
  return false;
}

static Reference capture_root(Taker *taker, Value value, const char *name) {
  return capture_value(&taker->capture, value, (PathStep){.kind = AT_ROOT, .name = name});
}

// The globals and the loaded modules are roots of their own, so that a path starts where a
// programmer would look.
static void capture_roots(Taker *taker) {
  Capture *capture = &taker->capture;
  apolune_Snapshot *snapshot = taker->snapshot;
  const Isolate *isolate = capture->isolate;
  snapshot->main_thread = capture_as_given(
      capture, value_pointer(TAG_THREAD, thread_of(isolate->main_thread)), (PathStep){0});
  snapshot->registry = capture_root(taker, isolate->registry, "registry");
  capture_root(taker, table_get_integer(isolate->registry.as.table, LUA_RIDX_GLOBALS), LUA_GNAME);
  capture_root(taker, taker->loaded_modules, "package.loaded");
  snapshot->shared_globals = capture_root(taker, isolate->globals, LUA_GNAME);
  for (size_t type = 0; type < LUA_NUMTYPES; type++) {
    Table *metatable = isolate->metatables[type];
    snapshot->type_metatables[type] = capture_root(
        taker, metatable ? value_table(metatable) : value_nil(), "the metatable of a type");
  }
  capture_expand(capture);
  // A finalizer may keep setting another, so even after a collection some may be out of reach.
  size_t count;
  Object *const *watched = heap_watched_objects(isolate, &count);
  for (size_t i = 0; i < count; i++) {
    capture_root(taker, value_pointer(watched[i]->kind, watched[i]), "an object to be finalized");
  }
  capture_finish(capture);
}

// A library may have no function in the state, and still serve the symbols of those that do.
static void note_native_libraries(Taker *taker) {
  if (taker->native_handles.tag != TAG_TABLE) return;
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(taker->native_handles.as.table, at, pair));) {
    if (pair[0].tag != TAG_LIGHT_USERDATA) continue;
    note_code(taker, loaded_image_address_in(pair[0].as.pointer));
    taker->snapshot->native_handles = capture_root(taker, taker->native_handles, "");
  }
}

static void capture_settings(Taker *taker) {
  lua_State *L = taker->L;
  const Isolate *isolate = L->isolate;
  uintptr_t warn_data_offset = (uintptr_t)isolate->host.warn_data - (uintptr_t)L;
  taker->snapshot->settings = (StateSettings){
      .host = isolate->host,
      .warn_data_offset = warn_data_offset < _Alignof(lua_State) ? (ptrdiff_t)warn_data_offset : -1,
      .extra_space = thread_of(L)->extra_space,
      .hook = lua_gethook(L),
      .hook_mask = lua_gethookmask(L),
      .hook_count = lua_gethookcount(L),
      .collector = *heap_collector_settings(isolate),
      .memory_limit_bytes = heap_limit_bytes(isolate),
      .time_limit_seconds = seconds_of(isolate->clock.limit),
      .cpu_limit_seconds = seconds_of(isolate->clock.cpu_limit),
      .keeps_account = isolate->account.is_open,
      .libraries = isolate->libraries,
      .avoids_cache = isolate->avoids_cache};
  note_code(taker, (const void *)isolate->host.panic);
  note_code(taker, (const void *)isolate->host.warn);
  note_code(taker, (const void *)lua_gethook(L));
}

// ---- Keeping the constants ----

// Any string but an atom is copied, so that the snapshot keeps no script or shared table alive for
// the sake of one.
static String *keep_string(Taker *taker, String *string) {
  Zone *zone = taker->zone;
  String *atom = string_atom_id(string) ? string : NULL;
  if (!atom && string_is_short(string)) {
    atom = atom_find(&zone->interned, string->bytes, string->length, string->hash);
  }
  if (atom) {
    require_memory(taker, !(atom->object.marks & MARK_COUNTED) ||
                              interned_set_add(&zone->interned, atom_handle(atom)));
    return atom;
  }
  return shared_string_place(allocate(taker, shared_string_size_bytes(string->length)),
                             (SharedPrefix){.owner = &zone->owner}, string_bytes(string),
                             string->length);
}

static ImageUserdata *keep_userdata(Taker *taker, Userdata *source, uint32_t node) {
  enum { ALIGNMENT = 16 };
  ImageUserdata original = capture_userdata_contents(source);
  ImageUserdata *contents = allocate(taker, sizeof *contents + ALIGNMENT + original.size_bytes);
  *contents = original;
  contents->bytes = (void *)ROUND_UP((uintptr_t)(contents + 1), ALIGNMENT);
  memcpy(contents->bytes, original.bytes, original.size_bytes);
  Copier copier;
  copier_find(taker->copiers, source, &copier);
  if (copier.copy || copier.release) {
    OwnedUserdata *owned = allocate(taker, sizeof *owned);
    *owned = (OwnedUserdata){NULL, reference_to_node(node, TAG_USERDATA), contents, copier};
    VECTOR_PUSH(&taker->arena, taker->userdata, owned);
    note_code(taker, (const void *)copier.copy);
    note_code(taker, (const void *)copier.release);
  }
  return contents;
}

static Payload keep_constant(Taker *taker, CapturedConstant constant) {
  Zone *zone = taker->zone;
  switch (constant.kind) {
    case CONSTANT_STRING: return (Payload){.string = keep_string(taker, constant.as.string)};
    case CONSTANT_USERDATA:
      return (Payload){.pointer = keep_userdata(taker, constant.as.userdata, constant.detail)};
    case CONSTANT_C_FUNCTION: note_code(taker, constant.as.pointer); break;
    case CONSTANT_SHARED:
      taker->snapshot->has_shared_tables = true;
      require_memory(taker, zone_link(zone, zone_of((Value){constant.as, TAG_TABLE})));
      break;
    case CONSTANT_SCRIPT:
      require_memory(taker, zone_depend_on(zone, &((Script *)constant.as.pointer)->owner));
      break;
    case CONSTANT_SHAPE:
      require_memory(taker, shape_hold(&zone->interned, constant.as.pointer));
      break;
    case CONSTANT_BITS:
    case CONSTANT_FUNCTION: break;
  }
  return constant.as;
}

static void *keep_bytes(Taker *taker, const void *bytes, size_t size_bytes) {
  return size_bytes ? memcpy(allocate(taker, size_bytes), bytes, size_bytes) : NULL;
}

#define KEEP_VECTOR(taker, vector) \
  keep_bytes(taker, (vector).items, (size_t)(vector).count * sizeof *(vector).items)

static void keep_image(Taker *taker) {
  const Capture *capture = &taker->capture;
  Payload *constants = allocate(taker, (size_t)capture->constants.count * sizeof *constants);
  for (int i = 0; i < capture->constants.count; i++) {
    constants[i] = keep_constant(taker, capture->constants.items[i]);
  }
  HeapImage *image = &taker->snapshot->image;
  *image = (HeapImage){.nodes = KEEP_VECTOR(taker, capture->nodes),
                       .references = KEEP_VECTOR(taker, capture->references),
                       .constants = constants,
                       .prompt_nodes = KEEP_VECTOR(taker, capture->prompt_nodes),
                       .node_count = (uint32_t)capture->nodes.count,
                       .reference_count = (uint32_t)capture->references.count,
                       .prompt_count = (uint32_t)capture->prompt_nodes.count,
                       .zone = taker->zone};
  image_complete(image, allocate(taker, image_completion_bytes(image)));
}

// ---- What may block ----

static void hold_libraries(Taker *taker) {
  for (int i = 0; i < taker->code_addresses.count; i++) {
    require_memory(taker, held_libraries_add((lua_CFunction)taker->code_addresses.items[i]));
  }
}

// A userdata joins the snapshot's list only once it has been copied, so a failure releases just
// those.
static void call_copiers(Taker *taker) {
  OwnedUserdata **end = &taker->snapshot->owned_userdata;
  for (int i = 0; i < taker->userdata.count; i++) {
    OwnedUserdata *owned = taker->userdata.items[i];
    const CapturedObject *source = taker->capture.objects.items[reference_index(owned->reference)];
    if (owned->copier.copy &&
        !owned->copier.copy(owned->contents->bytes, userdata_bytes(source->address),
                            owned->contents->size_bytes)) {
      refuse(taker, &source->place, "is a userdata whose copier has failed");
    }
    *end = owned;
    end = &owned->next;
  }
}

// ---- The whole job ----

static NOINLINE void try_taking(Taker *taker) {
  if (setjmp(taker->on_failure)) return;
  Isolate *isolate = taker->L->isolate;
  start_snapshot(taker);
  capture_roots(taker);
  note_native_libraries(taker);
  capture_settings(taker);
  keep_image(taker);
  reader_stop(isolate);
  hold_libraries(taker);
  call_copiers(taker);
  taker->is_done = true;
}

// C functions may be under way, since a host needs one to catch this function's errors.
static bool is_running_lua(lua_State *L) {
  if (L->isolate->is_finalizing) return true;
  for (const lua_State *thread = heap_threads(L); thread; thread = thread->next_thread) {
    if (thread != L && thread->c_depth) return true;
  }
  Frame frame = frame_innermost(L);
  do {
    if (frame_is_lua(frame.base)) return true;
  } while (frame_step_out(L, &frame));
  return false;
}

apolune_Snapshot *apolune_snapshot(lua_State *L) {
  READING(L->isolate);
  if (L != L->isolate->main_thread) vm_error(L, "cannot take a snapshot of a coroutine");
  if (is_running_lua(L)) vm_error(L, "cannot take a snapshot of a state that is running Lua code");
  // The first collection finalizes what is dead, and the second removes that from weak keys.
  lua_gc(L, LUA_GCCOLLECT);
  lua_gc(L, LUA_GCCOLLECT);
  Taker taker = {.capture = {L->isolate, &taker.arena, intercept},
                 .arena.on_exhausted = &taker.on_failure,
                 .L = L};
  taker.copiers = copier_tables(L);
  taker.loaded_modules = registry_get(L, LUA_LOADED_TABLE);
  taker.native_handles = registry_get(L, REGISTRY_NATIVE_HANDLES);
  try_taking(&taker);
  reader_stop(L->isolate);
  arena_release(&taker.arena);
  if (!taker.is_done && taker.zone) zone_release(taker.zone);
  reader_start(L->isolate);
  if (taker.refusal) vm_error(L, "cannot take a snapshot: %s %s", taker.path, taker.refusal);
  if (!taker.is_done) vm_throw_out_of_memory(L);
  counter_increment(COUNTER_SNAPSHOTS_TAKEN);
  return taker.snapshot;
}
