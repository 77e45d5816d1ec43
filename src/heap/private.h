// The Heap itself, and what the files of src/heap offer one another. Nothing above this layer
// should need it. docs/internals/heap.md explains how the parts fit together, and collector.h
// defines the collector's words.
#pragma once

#include "base/poison.h"
#include "heap/collector.h"
#include "model/runtime.h"

enum { CACHE_LINE_BYTES = 64 };  // a guess, for prefetching

// ---- Pages ----

// Small classes are CELL_UNIT_BYTES apart; above them, four classes share each doubling. Objects
// and blocks have the same sizes but never share a page.
enum {
  SIZE_CLASS_COUNT = SMALL_CLASS_COUNT + 12,
  LARGEST_CELL_BYTES = 2048,
  FIRST_BLOCK_CLASS = SIZE_CLASS_COUNT,
  PAGE_CLASS_COUNT = 2 * SIZE_CLASS_COUNT,
  CLASS_LARGE = PAGE_CLASS_COUNT,  // a page with one object, of any size
};

static inline size_t size_class_of(size_t size_bytes) {
  if (LIKELY(size_bytes <= SMALL_OBJECT_BYTES)) return small_size_class(size_bytes);
  size_t shift = 61 - (size_t)__builtin_clzll(size_bytes - 1);
  return SMALL_CLASS_COUNT + (shift - 7) * 4 + ((size_bytes - 1) >> shift);
}

typedef struct Page {
  struct Page *next, **link;  // all pages of objects
  // A page of CLASS_LARGE is never available, and no other is ever exported.
  union {
    struct Page *next_available;  // its class's partial or empty pages, if it is among them
    Owner *exported;              // or NULL; see external_strings.h
  };
  struct Page **available_link;
  struct Page *next_young;
  FreeCell *free;  // NULL once handed to the allocator, when all its cells count as in use
  size_t cell_bytes;
  uint16_t cell_count;
  uint16_t free_count;
  uint8_t page_class;
  uint8_t header_bytes;
  bool is_young;
  bool sweep_parity;  // differs from the heap's while the page is yet to be swept
#ifndef NDEBUG
  const Isolate *isolate;  // for table_assert_reading()
#endif
  // A bit for each cell that is free or young. A minor collection sweeps only these.
  uint64_t unsettled[];
} Page;

static inline size_t page_size_bytes(const Page *page) {
  return page->header_bytes + page->cell_count * page->cell_bytes;
}

// A free cell is poisoned, past its header and link, only until the allocator takes its page,
// because machine code pops cells without a word to the sanitizer.
static inline void page_unpoison(const Page *page) { unpoison(page, page_size_bytes(page)); }

static inline Object *page_cell(const Page *page, size_t index) {
  return (Object *)((char *)page + page->header_bytes + index * page->cell_bytes);
}

static inline Page *page_of(const Object *object) {
  return (Page *)((char *)object - (size_t)object->page_offset * CELL_UNIT_BYTES);
}

static inline void page_make_available(Page **list, Page *page) {
  page->next_available = *list;
  page->available_link = list;
  if (*list) (*list)->available_link = &page->next_available;
  *list = page;
}

static inline void page_make_unavailable(Page *page) {
  *page->available_link = page->next_available;
  if (page->next_available) page->next_available->available_link = page->available_link;
  page->available_link = NULL;
}

// ---- The heap ----

typedef struct ObjectList {
  Object **items;
  uint32_t count;
  uint32_t capacity;
} ObjectList;

// Longer lists are given back after a major collection.
enum { KEPT_LIST_CAPACITY = 4096 };

typedef enum {
  PHASE_IDLE,      // only minor collections run
  PHASE_MARKING,   // a major collection; the barrier marks what is stored
  PHASE_SWEEPING,  // its second half; the barrier remembers, as when idle
} Phase;

enum { GRAY_RESERVE_COUNT = 16, FIRST_RECENT_STRING_COUNT = 16 };

// The three arrays of the cache of recent strings share one allocation with the cache of C strings,
// which grows with them.
#define C_STRING_COUNT(recent_count) MINIMUM(MAXIMUM((recent_count) / 16, 16), 128)
#define RECENT_STRING_WORDS(count) \
  ((count) + (count) / 4 + ROUND_UP(count, 64) / 64 + C_STRING_COUNT(count))

// See exposed_strings.c.
typedef struct ExposedStrings {
  struct ExposedString *entries;
  uint32_t capacity;  // zero, or a power of two
  uint32_t count;
} ExposedStrings;

// See lasting_strings.h.
typedef struct LastingStrings {
  String **entries;   // followed by their checks
  uint32_t capacity;  // zero, or a power of two
  uint32_t count;
  uint32_t hash_floor;  // only strings with a higher hash are entered
  bool is_complete;
  size_t copied_bytes;  // while it is not: an estimate of the copies that have become old
  size_t
      unconfirmed_bytes;  // that estimate from before this major collection, less what it has found
  size_t search_count;    // while it is
  size_t hit_count;
} LastingStrings;

// See string_views.c. It keeps neither string alive.
typedef struct CopiedRest {
  const String *whole;  // or NULL
  String *rest;
} CopiedRest;

// What a minor collection did with the young objects that it reached.
typedef struct Survivors {
  size_t aged_count;
  size_t promoted_count;
} Survivors;

// See tenure.c.
typedef struct Tenure {
  size_t aged_count;    // by the last minor collection
  uint8_t early_count;  // the minor collections that are yet to promote early
  uint8_t run_length;   // how many did so the last time, or 0 if that has proved wrong
} Tenure;

// See refusal_stress.c.
typedef struct RefusalStress {
  enum { REFUSALS_OFF, REFUSALS_RESTING, REFUSALS_COUNTING, REFUSALS_REFUSING } state;
  uint32_t countdown;  // allocations until they are refused
  uint32_t seed;
} RefusalStress;

// See usage.c.
typedef struct Usage {
  bool is_kept;
  size_t peak_bytes;
  uint64_t taken_bytes;  // all that has been added to the heap's `bytes`, less cells never used
} Usage;

// See allocation_samples.h.
typedef struct AllocationSamples {
  int64_t left_bytes;  // until the next mark
  uint64_t count;
  uint32_t seed;
  bool is_on;
} AllocationSamples;

typedef struct Heap {
  Isolate *isolate;
  size_t bytes;              // in cells and blocks, with the cells on the allocator's lists
  size_t type_bytes;         // those of them that exist only to speed up lookups
  size_t host_string_bytes;  // and those that a host has lent; see host_strings.h
  size_t step_at_bytes;      // when `bytes` gets here, the heap asks for a step
  AllocationSamples allocation_samples;
  uint8_t phase;
  bool is_minor;           // a minor collection is under way
  uint8_t survivor_marks;  // which that gives to a young object that it reaches; see tenure.c
  bool is_closing;
  bool is_stressed;
  bool has_met_limit;
  bool may_overdraw;        // system_allocate() fails only if malloc() does
  bool has_changed_values;  // the result of the step under way

  // When a list cannot grow, its flag is set and the collector finds the rest by walking the heap.
  bool gray_overflowed;
  bool remembered_overflowed;
  bool weak_overflowed;
  bool doubtful_overflowed;
  bool weak_has_marked;   // in this round of weak_tables_converge()
  bool entries_may_wait;  // see waiting_entries.c
  ObjectList gray;
  // Old objects that may refer to young ones. While marking: threads to scan again.
  ObjectList remembered;
  ObjectList weak;
  ObjectList doubtful_tables;  // see dead_keys.h
  ObjectList open_upvalues;    // reached before their threads were
  size_t work_bytes;           // scanned or swept in this step
  size_t stack_bytes;          // the part of that which was stacks

  // Lossy caches, which each collection purges. See strings.c.
  String **recent_strings;
  uint16_t *recent_checks;  // the top of each one's hash, so that a miss reads no string
  uint64_t *recent_young;   // a bit for each that a minor collection may have to purge
  uint32_t recent_string_mask;
  uint32_t recent_string_misses;
  String **c_strings;
  uint32_t c_string_mask;

  ExposedStrings exposed_strings;
  LastingStrings lasting_strings;
  CopiedRest copied_rest;

  Page *pages;
  Page *young_pages;
  Page *next_to_sweep;
  bool sweep_parity;  // changes as each major collection begins to sweep
  Page *partial_pages[PAGE_CLASS_COUNT];
  Page *empty_pages[PAGE_CLASS_COUNT];
  // The free cells that only the slow path takes: those of the classes that are not small, and of
  // all while allocations are sampled.
  FreeCell *slow_cells[SIZE_CLASS_COUNT];
  uint8_t pages_made[PAGE_CLASS_COUNT];  // saturates; each page is larger than the last

  lua_Alloc allocate;
  void *allocate_data;
  size_t footprint_bytes;  // taken from `allocate`, or adopted
  size_t overdraft_bytes;  // taken from elsewhere; see overdraft.h
  void *overdrafts;        // a tree for tsearch()
  size_t limit_bytes;      // on heap_charged_bytes()

  Usage usage;
  RefusalStress refusal_stress;

  // See spare.c.
  uint32_t spare_bytes;
  uint32_t earned_bytes;
  uint64_t last_minor_number;   // among all of the process's
  size_t peak_footprint_bytes;  // since free memory was last returned
  size_t allocated_since_spike_bytes;

  // The pace. See collector.c.
  Tenure tenure;
  size_t nursery_bytes;
  size_t bytes_after_step;
  size_t virtual_bytes;  // count as allocated since that step, though they are not in `bytes`
  size_t removed_bytes;  // what heap_charge_removed() has been paid since the last collection
  size_t born_while_sweeping_bytes;  // they are young, so they fill part of the next nursery
  size_t major_at_bytes;
  size_t live_bytes;        // what the last major collection left
  size_t allocated_bytes;   // since then, garbage included
  size_t unreviewed_bytes;  // the same, since the last one that aged code
  size_t grown_to_bytes;    // what the last major collection that found much growth left
  uint8_t patience;         // the next comes after this many times `major_at_bytes` is allocated
  bool ages_code;           // the one under way is to end in INTERRUPT_REVIEW
  size_t stepped_bytes;     // what the host's steps have claimed since then
  bool has_finalizers_due;  // which wait for the next
  uint32_t live_watched_count;  // objects with finalizers that the last one left
  bool has_finalizer_pace;      // the next minor collection comes early for the sake of some
  CollectorSettings settings;

  ObjectList watched;  // in the order in which they got finalizers
  uint32_t first_young_watched;
  uint32_t next_finalizable;
  size_t unlisted_count;           // objects with finalizers that `watched` had no room for
  const Page *next_unlisted_page;  // where a closing heap looks for them
  ObjectList finalizable;          // always has room for all that are watched

  lua_State *threads;

  struct HeldOwner *owners;
  uint32_t owner_capacity;
  uint32_t owner_count;
  size_t owner_bytes;
  size_t zone_bytes;       // the part of that which is shared tables
  size_t sponsored_bytes;  // and the part which is scripts that it sponsors; see deposit.c
  size_t reserved_bytes;   // see heap_reserve()
  Owner *sender_account;   // NULL until it sends a message; see sender_charges.h
  void *deposit;
  size_t deposit_bytes;
  const Owner *last_owner_met;
  bool keeps_owners;  // this major collection could not take a count, so it drops none

  // See interned.c.
  InternedSet interned;
  InternedSet inherited;  // what it has inherited during the marking under way
  size_t interned_bytes;  // the part of `owner_bytes` which is atoms and shapes
  uint64_t maker_serial;  // see model/shape_maker.h; 0 until it makes a shape
  const Shape *last_shape_met;
  Shape **recent_transitions;  // NULL until `transition_search_count` shows that it would pay
  uint32_t transition_search_count;
  bool has_run_while_marking;  // the major collection under way is not done in one go

  struct Copies *copies;  // NULL unless the isolate has an image; see copies.h

  struct ObjectIds *object_ids;  // NULL until it takes a heap snapshot; see object_ids.h

  struct Types *types;
  Table *pending_type;  // for the next step to make a type; any collection forgets it
  uint8_t pending_role;

  Table *table_to_map;  // by the next step; see vacancies.h. Any collection forgets it.

  Object *gray_reserve[GRAY_RESERVE_COUNT];
  uint64_t first_recent_strings[RECENT_STRING_WORDS(FIRST_RECENT_STRING_COUNT)];
} Heap;

// heap.c: memory that is not counted as in use by the program.
bool heap_has_own_allocator(const Heap *heap);
void *system_allocate(Heap *heap, size_t size_bytes) MUST_CHECK;
void *system_resize(Heap *heap, void *memory, size_t old_bytes, size_t new_bytes) MUST_CHECK;
void system_free(Heap *heap, void *memory, size_t size_bytes);
// These count memory that is shared with other heaps as if it were this one's alone. The second
// also gives up the heap's count on its owner.
bool system_adopt(Heap *heap, size_t size_bytes) MUST_CHECK;
void system_disown(Heap *heap, Owner *owner);
// For memory that the VM fills or probes all over. A userdata gets none, because its owner may
// touch little of it. Returns `memory`, which may be NULL.
void *system_advise_huge_pages(const Heap *heap, void *memory, size_t size_bytes);
bool list_reserve(Heap *heap, ObjectList *list, size_t count) MUST_CHECK;
// Gives back the room of a list that has far more than `count` items need.
void list_trim(Heap *heap, ObjectList *list, size_t count);
void list_free(Heap *heap, ObjectList *list);

static ALWAYS_INLINE bool list_push(Heap *heap, ObjectList *list, Object *object) {
  if (UNLIKELY(list->count == list->capacity) && !list_reserve(heap, list, list->count + 1UL)) {
    return false;
  }
  list->items[list->count++] = object;
  return true;
}

static inline void heap_request_step(Heap *heap) {
  if (!(LOAD_RELAXED(heap->isolate->interrupts) & INTERRUPT_COLLECT)) {
    isolate_interrupt(heap->isolate, INTERRUPT_COLLECT);
  }
}

static ALWAYS_INLINE void heap_charge(Heap *heap, size_t size_bytes) {
  heap->bytes += size_bytes;
  heap->usage.taken_bytes += size_bytes;
  if (UNLIKELY(heap->bytes >= heap->step_at_bytes) && !heap->settings.is_stopped)
    heap_request_step(heap);
}

// allocation_samples.c. Every object and block is noted, but for those that a fast path allocates.
COLD void allocation_samples_pass_mark(Heap *heap);
static ALWAYS_INLINE void allocation_samples_note(Heap *heap, size_t size_bytes) {
  heap->allocation_samples.left_bytes -= (int64_t)size_bytes;
  if (UNLIKELY(heap->allocation_samples.left_bytes < 0)) allocation_samples_pass_mark(heap);
}

// pages.c
Page *page_obtain(Heap *heap, size_t page_class) MUST_CHECK;  // has free cells; is on no list
void page_release(Heap *heap, Page *page);
void pages_release_empty(Heap *heap, size_t most_bytes);
void pages_drop_free_cells(Heap *heap);
size_t pages_free_cell_bytes(const Heap *heap);
// These visit every object with any of the marks. The visitor may not allocate or free objects.
typedef void Visit(Heap *heap, Object *object);
void pages_visit(Heap *heap, uint8_t marks, Visit *visit);
void pages_visit_rare(Heap *heap, uint8_t rare_marks, Visit *visit);

// usage.c. The peak is noted before anything that lowers heap_charged_bytes().
void usage_note_peak_slowly(Heap *heap);
static ALWAYS_INLINE void usage_note_peak(Heap *heap) {
  if (UNLIKELY(heap->usage.is_kept)) usage_note_peak_slowly(heap);
}
void usage_drop_free_cells(Heap *heap);

// overdraft.c
void *overdraft_allocate(Heap *heap, size_t size_bytes) MUST_CHECK;
bool overdraft_includes(const Heap *heap, const void *memory);
void overdraft_free(Heap *heap, void *memory, size_t size_bytes);

// spare.c
enum { MOST_SPARE_BYTES = 512 << 10 };
void spare_open(Heap *heap);
void spare_note_minor(Heap *heap);
// `allocated_bytes` is since the last call, or SIZE_MAX if there is to be no waiting.
void spare_trim_if_due(Heap *heap, size_t allocated_bytes);
void spare_close(const Heap *heap);

// tenure.c. These come before and after each minor collection.
void tenure_choose(Heap *heap);
void tenure_learn(Heap *heap, Survivors survivors);

// refusal_stress.c. Each is called only if the mode is on.
bool refusal_stress_refuses(Heap *heap);
void refusal_stress_rest(Heap *heap);
void refusal_stress_count_again(Heap *heap);

static inline bool refusal_stress_is_on(const Heap *heap) {
  return UNLIKELY(heap->refusal_stress.state != REFUSALS_OFF);
}

// sweep.c
void object_release_blocks(Heap *heap, Object *object);
// For an object that refers to nothing: only a major collection that has not begun can free it.
void object_make_old(Heap *heap, Object *object);
Survivors sweep_young(Heap *heap);
void sweep_begin(Heap *heap);
bool sweep_some(Heap *heap, size_t budget_bytes);  // true when it has finished

// ---- Marking ----

// Whether the collection under way keeps `object`, as far as it knows yet.
static inline bool object_is_live(const Heap *heap, const Object *object) {
  return object->marks & (MARK_REACHED | MARK_SHARED | (heap->is_minor ? MARK_OLD : 0));
}

// The same, for a string in a weak table of the heap's own, which may be an atom that is let go.
static inline bool string_is_kept(const Heap *heap, const String *string) {
  if (heap->is_minor || !(string->object.marks & MARK_COUNTED)) {
    return object_is_live(heap, &string->object);
  }
  return interned_set_is_marked(&heap->interned, atom_handle(string));
}

// mark.c
void mark_object(Heap *heap, Object *object);
void mark_roots(Heap *heap, lua_State *running);
void mark_remembered(Heap *heap);
void mark_entries(Heap *heap, Table *table);
void mark_strongly(Heap *heap, Table *table);
bool mark_some(Heap *heap, size_t budget_bytes);  // true when nothing is gray
void mark_finish(Heap *heap, lua_State *running);

static inline void mark_all_gray(Heap *heap) { mark_some(heap, SIZE_MAX); }

static inline void mark_value(Heap *heap, Value value) {
  if (tag_is_object(value.tag)) mark_object(heap, value.as.object);
}

// barrier.c
void heap_remember(Heap *heap, Object *object);
// The entries of `table` have moved to new slots, and perhaps to and from a new array part.
void heap_record_new_slots(Heap *heap, Table *table, bool has_new_array);

// weak.c
bool weak_table_defer(Heap *heap, Table *table);  // false if the table is not weak after all
void weak_tables_converge(Heap *heap);
void weak_tables_clear_values(Heap *heap);
void weak_tables_finish(Heap *heap);

// waiting_entries.c. Releasing a key's entries reaches their values if the key has been reached.
void waiting_entries_add(Shape *shape, uint32_t slot);
void waiting_entries_release(Heap *heap, Object *key);
void waiting_entries_release_all(Heap *heap);

// finalizers.c
void finalizers_mark_queue(Heap *heap);
void finalizers_keep_unlisted(Heap *heap);
bool finalizers_postpone(Heap *heap);    // true if that marked anything
bool finalizers_queue_dead(Heap *heap);  // true if there were any

// owners.c
void owners_meet(Heap *heap, Owner *owner);
void owners_keep_if_held(Heap *heap, const Owner *owner);
// Those that owners_drop_unmet() is not going to drop.
struct Script;
void owners_visit_kept_scripts(Heap *heap, void (*visit)(void *data, struct Script *script),
                               void *data);
void owners_visit_unmet_scripts(Heap *heap, void (*visit)(Heap *heap, struct Script *script));
void owners_begin_major(Heap *heap);
void owners_drop_unmet(Heap *heap);
void owners_close(Heap *heap);

// interned.c
enum { RECENT_TRANSITION_COUNT = 256 };

static ALWAYS_INLINE Shape **recent_transition(const Heap *heap, const Shape *shape,
                                               const String *atom) {
  return &heap->recent_transitions[(atom->hash + shape->id) % RECENT_TRANSITION_COUNT];
}

Shape *interned_search_transition(Heap *heap, const Shape *shape, const String *atom);

// Like shape_find_transition(), with a look among those that the isolate has used lately.
static ALWAYS_INLINE Shape *interned_find_transition(Heap *heap, const Shape *shape,
                                                     const String *atom) {
  Shape *next = heap->recent_transitions ? *recent_transition(heap, shape, atom) : NULL;
  if (next && next->parent == shape && next->keys[shape->count].as.string == atom) return next;
  return interned_search_transition(heap, shape, atom);
}

// Like heap_add_transition(), unless the name has had its share of shapes.
Shape *interned_add_rationed_transition(Heap *heap, Shape *shape, const String *atom);
void interned_begin_major(Heap *heap);
void interned_meet(Heap *heap, InternedHandle handle);
void interned_finish_marking(Heap *heap);
void interned_drop_unmet(Heap *heap);
void interned_close(Heap *heap);

// interned_charge.c. Each gives the bytes to charge for those that a major collection has marked.
size_t interned_weigh_shapes(Heap *heap);
size_t interned_weigh_atoms(const Heap *heap);

static ALWAYS_INLINE void interned_meet_shape(Heap *heap, const Shape *shape) {
  if (!shape_id_is_counted(shape->id) || shape == heap->last_shape_met) return;
  heap->last_shape_met = shape;
  interned_meet(heap, shape_handle(shape));
}

// type_caches.c: an id in a lookup cache must not go to another atom, so this meets those in L1.
void types_meet_names(Heap *heap);

// copies.c and copy_marking.c. A collection `is_requested` if the pace did not start it.
void copies_close(Heap *heap);
void copies_begin_major(Heap *heap, bool is_requested);
void copies_scan_blank(Heap *heap, const Table *blank);
void copies_finish_marking(Heap *heap);

// object_ids.c. The first is for the end of marking, in a heap that has some.
void object_ids_drop_dead(Heap *heap);
void object_ids_close(Heap *heap);

// deposit.c
// Makes the deposit cover the sponsored scripts and that much more. False if the host refuses.
bool deposit_cover(Heap *heap, size_t passing_bytes) MUST_CHECK;
void deposit_trim(Heap *heap);
void deposit_withdraw(Heap *heap);

// sender_charges.c
static inline size_t heap_unread_bytes(const Heap *heap) {
  return heap->sender_account ? LOAD_RELAXED(heap->sender_account->size_bytes) : 0;
}

// Has a major collection keep the scripts, atoms and shapes of the isolate's unread messages.
void sender_charges_keep_unread(Heap *heap);

// strings.c
void strings_open(Heap *heap);
void strings_purge(Heap *heap);
void strings_close(Heap *heap);
void strings_remember(Heap *heap, String *string);  // a short one, as if it had just been made

// string_views.c
StringView *string_view_new(Isolate *isolate, Object *holder, const char *bytes, size_t length);
Object *string_holder(String *string);  // the string itself, if it is flat
void string_keep_zero(String *string);  // from now on, no append overwrites the byte after it
void string_views_purge(Heap *heap);
void string_view_release_copy(Heap *heap, StringView *view);

// external_strings.c
typedef struct ExternalHolder {
  Object object;
  Owner *owner;
} ExternalHolder;

void external_holder_release(Heap *heap, const ExternalHolder *holder);

// host_strings.c
bool owner_is_host_loan(const Owner *owner);
void host_copy_release(Heap *heap, const String *copy);
size_t host_copy_lent_bytes(const String *copy);

// exposed_strings.c. The first two are for a major collection.
void exposed_strings_mark_copy(Heap *heap, const String *string);  // the set is not empty
void exposed_strings_purge(Heap *heap);
void exposed_strings_close(Heap *heap);

// collector.c
void collector_open(Heap *heap);
void collector_heed_limit(Heap *heap);
void collector_note_finalizer(Heap *heap);
void collector_note_shared_script(Heap *heap, size_t size_bytes);
// Counts toward the next step as allocation does, though no memory of the heap's is used.
void collector_charge_virtually(Heap *heap, size_t size_bytes);

// type_chains.c. The first two come before or after a change to a table with TABLE_IS_TYPE.
void type_name_changed(Heap *heap, Table *table, const String *name);
void type_chain_changed(Heap *heap, Table *table);
void type_release(Heap *heap, Table *table);
bool types_make_pending(Heap *heap);  // true if any shape changed
void types_close(Heap *heap);
// Catches up with Sharing.patched_names, from the one with that number on.
void types_forget_patched_names(Heap *heap, uint64_t first);
