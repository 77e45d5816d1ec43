// Passing over long runs of nil cells. `next(t)` in a loop that empties `t`, or `#t` after a store
// far into an emptied array, would otherwise cross the same run again and again.
//
// The cells of a table's part are taken in *groups* of 64, and a group is *vacant* if all its cells
// are nil. A long part has room for a *map*, with a bit for each group that is known to be vacant
// and a second level with a bit for each full word of the first. A search sets those bits as it
// goes, and skips the groups that have them. A store clears its group's bit.
//
// So while a part is *mapped*, which a flag of the table says, stores cannot fill its cells inline.
// That is worth it only for a table that is searched more than it is written. The part is mapped
// once searches have crossed its length several times over, and stops being mapped when stores have
// used up what later searches saved. Programs cannot see any of this.
#pragma once

#include "heap/heap.h"

enum { LEAST_MAPPED_CAPACITY = 1024 };

typedef struct Vacancies {
  size_t credit;    // the groups that searches have crossed, less one for each store while mapped
  uint64_t bits[];  // the first level, and then the second
} Vacancies;

static inline size_t vacancies_word_count(size_t bit_count) { return ROUND_UP(bit_count, 64) / 64; }

static inline size_t vacancies_size_bytes(size_t capacity) {
  if (capacity < LEAST_MAPPED_CAPACITY) return 0;
  size_t word_count = vacancies_word_count(ROUND_UP(capacity, GROUP_CELL_COUNT) / GROUP_CELL_COUNT);
  return sizeof(Vacancies) + (word_count + vacancies_word_count(word_count)) * sizeof(uint64_t);
}

// Each of these takes an index at the start of a group, passes the vacant groups that lie wholly
// between there and that end of the part, and returns the index that it has come to. They change no
// flag of the table, so machine code may call them and keep what it knows.
size_t vacancies_skip_upward(const Table *table, size_t first_item);
size_t vacancies_skip_downward(const Table *table, bool in_slots, size_t end);

// Maps each part of the table that has earned it. Returns true if any has.
bool vacancies_map_if_due(Table *table);

// The search that machine code makes, upward in the array part and downward in the slots. It leaves
// mapping to the collector's next step, after which machine code reads the flags anew.
size_t vacancies_skip_from_code(Isolate *isolate, Table *table, bool in_slots, size_t index);

// Makes the array part's cells nil from its length to before `end`.
void vacancies_open_gap(Table *table, size_t end);

// Follows stores into `count` cells of a part that is mapped.
void vacancies_note_stores(Table *table, bool in_slots, size_t first, size_t count);
