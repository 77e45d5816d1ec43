// The searches and the upkeep of the maps that vacancies.h describes.
#include "base/counters.h"
#include "heap/storage.h"

enum {
  // A run of fewer groups is quick to cross, so it earns no credit.
  LEAST_CREDITED_GROUP_COUNT = 8,
  // A part is mapped when its credit is this many times its groups, and never has more than that.
  CROSSINGS_BEFORE_MAPPING = 8,
};

typedef struct Part {
  Payload *cells;
  size_t capacity;
  uint8_t flag;          // the table's flag that says that this part is mapped
  Vacancies *vacancies;  // NULL if the part is short or the table is shared
  uint64_t *groups;      // the first level of the map, or NULL if the part is not mapped
  uint64_t *words;       // the second level
} Part;

static size_t group_count_of(const Part *part) {
  return ROUND_UP(part->capacity, GROUP_CELL_COUNT) / GROUP_CELL_COUNT;
}

static Part part_of(const Table *table, bool in_slots) {
  Part part = {table->array, table_array_room(table), TABLE_MAPS_ARRAY};
  if (in_slots) {
    size_t capacity = shape_is_dictionary(table->shape) ? table->shape->capacity : 0;
    part = (Part){table->slots, capacity, TABLE_MAPS_SLOTS};
  }
  if (part.capacity < LEAST_MAPPED_CAPACITY || table->flags & TABLE_IS_READ_ONLY) return part;
  part.vacancies = cells_vacancies(part.cells, part.capacity);
  if (table->flags & part.flag) {
    part.groups = part.vacancies->bits;
    part.words = part.groups + vacancies_word_count(group_count_of(&part));
  }
  return part;
}

// ---- Bits ----

// The first clear bit from `first` to before `end`, or else `end`.
static size_t clear_bit_from(const uint64_t *bits, size_t first, size_t end) {
  for (size_t at = first; at < end; at = (at | 63) + 1) {
    uint64_t clear = ~bits[at / 64] >> at % 64;
    if (clear) return MINIMUM(at + (size_t)__builtin_ctzll(clear), end);
  }
  return end;
}

// One more than the last clear bit from `first`, a multiple of 64, to before `end`; or `first`.
static size_t clear_bit_before(const uint64_t *bits, size_t first, size_t end) {
  for (size_t at = end; at > first; at = (at - 1) & ~(size_t)63) {
    uint64_t clear = ~bits[(at - 1) / 64] << (63 - (at - 1) % 64);
    if (clear) return at - (size_t)__builtin_clzll(clear);
  }
  return first;
}

// ---- Groups ----

// The first group from `group` that is not known to be vacant, or else `end`.
static size_t pass_known_upward(const Part *part, size_t group, size_t end) {
  if (!part->groups) return group;
  size_t word_end = MINIMUM(ROUND_UP(group, 64), end);
  group = clear_bit_from(part->groups, group, word_end);
  if (group < word_end || group == end) return group;
  return clear_bit_from(part->groups, 64 * clear_bit_from(part->words, group / 64, end / 64), end);
}

// One more than the last group before `end` that is not known to be vacant, or else 0.
static size_t pass_known_downward(const Part *part, size_t end) {
  if (!part->groups) return end;
  size_t word_start = end & ~(size_t)63;
  end = clear_bit_before(part->groups, word_start, end);
  if (end > word_start) return end;
  return clear_bit_before(part->groups, 0, 64 * clear_bit_before(part->words, 0, end / 64));
}

// Reads the group's tags, and tells the map if they are all nil.
static bool find_vacant(const Part *part, size_t group) {
  static_assert(TAG_NIL == 0, "a word of nil tags is zero");
  uint64_t tags[GROUP_CELL_COUNT / sizeof(uint64_t)], any = 0;
  memcpy(tags, cell_tag(part->cells, (group + 1) * GROUP_CELL_COUNT - 1), sizeof tags);
  for (size_t i = 0; i < COUNT_OF(tags); i++) any |= tags[i];
  if (any) return false;
  if (part->groups) {
    card_set(part->groups, group);
    if (part->groups[group / 64] == UINT64_MAX) card_set(part->words, group / 64);
  }
  return true;
}

// ---- Credit ----

static size_t full_credit(const Part *part) {
  return CROSSINGS_BEFORE_MAPPING * group_count_of(part);
}

static void credit_crossing(const Part *part, size_t group_count) {
  if (!part->vacancies || group_count < LEAST_CREDITED_GROUP_COUNT) return;
  if (!part->groups) counter_add(COUNTER_TABLES_NILS_CROSSED, group_count * GROUP_CELL_COUNT);
  part->vacancies->credit = MINIMUM(part->vacancies->credit + group_count, full_credit(part));
}

static bool is_due(const Part *part) {
  return part->vacancies && !part->groups && part->vacancies->credit == full_credit(part);
}

static bool map_if_due(Table *table, bool in_slots) {
  Part part = part_of(table, in_slots);
  if (!is_due(&part)) return false;
  // Stores have not kept the bits true since the part was last mapped.
  memset(part.vacancies->bits, 0, vacancies_size_bytes(part.capacity) - sizeof(Vacancies));
  table->flags |= part.flag;
  counter_increment(COUNTER_TABLES_MAPPED);
  return true;
}

bool vacancies_map_if_due(Table *table) {
  bool has_mapped_array = map_if_due(table, false);
  return map_if_due(table, true) || has_mapped_array;
}

// ---- Searches ----

size_t vacancies_skip_upward(const Table *table, size_t first_item) {
  Part part = part_of(table, false);
  size_t first = first_item / GROUP_CELL_COUNT, end = table->array_length / GROUP_CELL_COUNT;
  size_t group = first;
  while ((group = pass_known_upward(&part, group, end)) < end && find_vacant(&part, group)) group++;
  credit_crossing(&part, group - first);
  return group * GROUP_CELL_COUNT;
}

size_t vacancies_skip_downward(const Table *table, bool in_slots, size_t end) {
  Part part = part_of(table, in_slots);
  size_t last = end / GROUP_CELL_COUNT, group = last;
  while ((group = pass_known_downward(&part, group)) > 0 && find_vacant(&part, group - 1)) group--;
  credit_crossing(&part, last - group);
  return group * GROUP_CELL_COUNT;
}

size_t vacancies_skip_from_code(Isolate *isolate, Table *table, bool in_slots, size_t index) {
  index =
      in_slots ? vacancies_skip_downward(table, true, index) : vacancies_skip_upward(table, index);
  Part part = part_of(table, in_slots);
  if (is_due(&part)) {
    isolate->heap->table_to_map = table;
    heap_request_step(isolate->heap);
  }
  return index;
}

// ---- Stores ----

// The cells past an array part's length are not initialised, but those of a group that is known to
// be vacant are still nil.
void vacancies_open_gap(Table *table, size_t end) {
  map_if_due(table, false);
  Part part = part_of(table, false);
  for (size_t first = table->array_length; first < end;) {
    size_t stop = part.groups ? MINIMUM(ROUND_UP(first + 1, GROUP_CELL_COUNT), end) : end;
    memset(cell_tag(part.cells, stop - 1), TAG_NIL, stop - first);
    if (stop == end) return;
    first = GROUP_CELL_COUNT *
            pass_known_upward(&part, stop / GROUP_CELL_COUNT, end / GROUP_CELL_COUNT);
  }
}

// A part that has been replaced since it was mapped has no credit, and perhaps no room for a map.
void vacancies_note_stores(Table *table, bool in_slots, size_t first, size_t count) {
  Part part = part_of(table, in_slots);
  if (!part.groups || !part.vacancies->credit) {
    table->flags &= ~part.flag;
    return;
  }
  part.vacancies->credit--;
  for (size_t group = first / GROUP_CELL_COUNT; group * GROUP_CELL_COUNT < first + count; group++) {
    card_clear(part.groups, group);
    card_clear(part.words, group / 64);
  }
}
