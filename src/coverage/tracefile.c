// A record is made in three steps, for its functions, its branches and its lines alike: each probe
// of each text gives an entry, the entries are sorted, and those for the same thing are added up.
#include "coverage/tracefile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/word_map.h"

// ---- Paths ----

// The length of the character at `text`, or 0 if it is invalid or some reader would break a line at
// it.
static int printable_length(const unsigned char *text) {
  static const uint32_t least_of_length[] = {0, ' ', 0xa0, 0x800, 0x10000};
  if (*text < 0x80) return *text >= ' ' && *text != 0x7f;
  int length = *text >= 0xf8 ? 0 : *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : *text >= 0xc0 ? 2 : 0;
  uint32_t code = *text & 0x7fU >> length;
  for (int i = 1; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  bool is_separator = code == 0x2028 || code == 0x2029;
  bool is_in_range = code >= least_of_length[length] && code <= 0x10ffff;
  return is_in_range && !is_surrogate && !is_separator ? length : 0;
}

void tracefile_make_printable(char *path) {
  while (*path) {
    int length = printable_length((const unsigned char *)path);
    if (!length) *path = '?';
    path += MAXIMUM(length, 1);
  }
}

// ---- Entries ----

// A function, an outcome of a decision, or a line. Each leaves zero the fields that it lacks.
typedef struct Entry {
  int32_t line;
  uint32_t ordinal;
  uint32_t outcome;
  uint64_t count;
  const char *name;
} Entry;

typedef VECTOR(Entry) Entries;

typedef struct Record {
  Entries functions;
  Entries branches;
  Entries lines;
} Record;

static int compare_entries(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  if (a->line != b->line) return a->line < b->line ? -1 : 1;
  if (a->ordinal != b->ordinal) return a->ordinal < b->ordinal ? -1 : 1;
  return (int)a->outcome - (int)b->outcome;
}

// Of two names for one function the later in the alphabet is kept, and so never an empty one.
static void sort_and_add_up(Entries *entries) {
  if (!entries->count) return;
  qsort(entries->items, (size_t)entries->count, sizeof(Entry), compare_entries);
  Entry *last = entries->items;
  for (const Entry *next = last + 1; next < entries->items + entries->count; next++) {
    if (compare_entries(last, next) != 0) {
      *++last = *next;
      continue;
    }
    last->count += next->count;
    if (next->name && strcmp(next->name, last->name) > 0) last->name = next->name;
  }
  entries->count = (int)(last - entries->items) + 1;
}

// A damaged binary chunk may have any numbers for lines, and lcov takes only positive ones.
static void add_entry(Arena *arena, Entries *entries, Entry entry) {
  if (entry.line > 0) LONG_VECTOR_PUSH(arena, *entries, entry);
}

static void add_text(Arena *arena, Record *record, const CoveragePlan *plan, const Sheets *sheets) {
  for (int i = 0; i < plan->functions.count; i++) {
    const PlannedFunction *function = &plan->functions.items[i];
    add_entry(arena, &record->functions,
              (Entry){function->line, function->ordinal, 0, sheets_sum(sheets, function->entry),
                      function->name});
  }
  for (int i = 0; i < plan->meanings.count; i++) {
    const ProbeMeaning *meaning = &plan->meanings.items[i];
    uint64_t count = sheets_sum(sheets, plan->first_probe + (Probe)i);
    add_entry(arena, &record->lines, (Entry){.line = meaning->started_line, .count = count});
    add_entry(arena, &record->branches,
              (Entry){meaning->decision_line, meaning->decision_ordinal, meaning->outcome, count});
  }
}

// ---- Records ----

static void print_totals(const char *found, const char *hit, const Entries *entries, FILE *out) {
  int hit_count = 0;
  for (int i = 0; i < entries->count; i++) hit_count += entries->items[i].count != 0;
  fprintf(out, "%s:%d\n%s:%d\n", found, entries->count, hit, hit_count);
}

static uintptr_t *uses_of_name(Arena *arena, WordMap *uses, const char *name) {
  return word_map_place(arena, uses, hash_bytes(name, strlen(name), 0), 0);
}

// lcov tells the functions of a file apart by their names alone.
static void print_name(const Entry *function, bool is_unique, FILE *out) {
  fputs(*function->name ? function->name : "function", out);
  if (!is_unique || !*function->name) {
    fprintf(out, "@%" PRId32, function->line);
    if (function->ordinal) fprintf(out, ".%" PRIu32, function->ordinal + 1);
  }
  fputc('\n', out);
}

static void print_functions(Arena *arena, const Entries *functions, FILE *out) {
  const Entry *all = functions->items;
  WordMap uses = {0};
  for (int i = 0; i < functions->count; i++) ++*uses_of_name(arena, &uses, all[i].name);
  for (int i = 0; i < functions->count; i++) {
    fprintf(out, "FN:%" PRId32 ",", all[i].line);
    print_name(&all[i], *uses_of_name(arena, &uses, all[i].name) == 1, out);
  }
  for (int i = 0; i < functions->count; i++) {
    fprintf(out, "FNDA:%" PRIu64 ",", all[i].count);
    print_name(&all[i], *uses_of_name(arena, &uses, all[i].name) == 1, out);
  }
  print_totals("FNF", "FNH", functions, out);
}

// The outcomes of a decision that was never made are written as `-`.
static void print_branches(const Entries *branches, FILE *out) {
  static_assert(OUTCOME_COUNT == 2, "the entries come in pairs");
  for (int i = 0; i < branches->count; i++) {
    const Entry *branch = &branches->items[i];
    fprintf(out, "BRDA:%" PRId32 ",%" PRIu32 ",%" PRIu32 ",", branch->line, branch->ordinal,
            branch->outcome);
    if (branch->count || branches->items[i ^ 1].count) {
      fprintf(out, "%" PRIu64 "\n", branch->count);
    } else {
      fputs("-\n", out);
    }
  }
  print_totals("BRF", "BRH", branches, out);
}

static void print_lines(const Entries *lines, FILE *out) {
  for (int i = 0; i < lines->count; i++) {
    fprintf(out, "DA:%" PRId32 ",%" PRIu64 "\n", lines->items[i].line, lines->items[i].count);
  }
  print_totals("LF", "LH", lines, out);
}

static void print_record(Arena *arena, const char *path, Record *record, FILE *out) {
  sort_and_add_up(&record->functions);
  sort_and_add_up(&record->branches);
  sort_and_add_up(&record->lines);
  fprintf(out, "TN:\nSF:%s\n", path);
  print_functions(arena, &record->functions, out);
  print_branches(&record->branches, out);
  print_lines(&record->lines, out);
  fputs("end_of_record\n", out);
}

static int compare_paths(const void *first, const void *second) {
  const CoveredText *const *a = first, *const *b = second;
  return strcmp((*a)->path, (*b)->path);
}

void tracefile_write(Arena *arena, const CoveredText *newest, const Sheets *sheets, FILE *out) {
  VECTOR(const CoveredText *) texts = {0};
  for (const CoveredText *text = newest; text; text = text->older) VECTOR_PUSH(arena, texts, text);
  if (texts.count) qsort(texts.items, (size_t)texts.count, sizeof *texts.items, compare_paths);
  for (int i = 0; i < texts.count;) {
    Arena *scratch = arena_renew_inner(arena);
    Record record = {0};
    const char *path = texts.items[i]->path;
    for (; i < texts.count && strcmp(texts.items[i]->path, path) == 0; i++) {
      add_text(scratch, &record, &texts.items[i]->plan, sheets);
    }
    print_record(scratch, path, &record, out);
  }
}
