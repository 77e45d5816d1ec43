#include "coverage/sheets.h"

#include "base/counters.h"
#include "platform/mappings.h"

enum { SHEET_BYTES = PROBE_LIMIT * sizeof(uint64_t) };

static Sheet *least_used(Sheets *sheets) {
  Sheet *least = NULL;
  for (Sheet *sheet = sheets->all; sheet < sheets->all + sheets->count; sheet++) {
    if (!least || sheet->user_count < least->user_count) least = sheet;
  }
  return least;
}

uint64_t *sheets_take(Sheets *sheets) {
  Sheet *sheet = least_used(sheets);
  bool wants_new = (!sheet || sheet->user_count) && sheets->count < SHEET_LIMIT;
  uint64_t *counts = wants_new ? mapping_create(SHEET_BYTES) : NULL;
  if (counts) {
    sheet = &sheets->all[sheets->count++];
    sheet->counts = counts;
  }
  if (!sheet) return NULL;
  if (sheet->user_count++) counter_increment(COUNTER_COVERAGE_SHARING);
  return sheet->counts;
}

void sheets_give_back(Sheets *sheets, const uint64_t *counts) {
  for (int i = 0; i < sheets->count; i++) {
    if (sheets->all[i].counts == counts) sheets->all[i].user_count--;
  }
}

uint64_t sheets_sum(const Sheets *sheets, Probe probe) {
  uint64_t sum = 0;
  for (int i = 0; i < sheets->count; i++) sum += LOAD_RELAXED(sheets->all[i].counts[probe]);
  return sum;
}

// A count that is zero already is not written, so that its page takes no memory.
void sheets_clear(Sheets *sheets, Probe end) {
  for (int i = 0; i < sheets->count; i++) {
    uint64_t *counts = sheets->all[i].counts;
    for (Probe probe = 0; probe < end; probe++) {
      if (counts[probe]) counts[probe] = 0;
    }
  }
}

void sheets_unmap(Sheets *sheets) {
  while (sheets->count) mapping_destroy(sheets->all[--sheets->count].counts, SHEET_BYTES);
}
