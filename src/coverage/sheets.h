// A *sheet* is an array with a count for each probe. Every open isolate has one to itself, so
// counting needs no atomic instruction, and threads neither lose counts nor share cache lines. When
// the isolate closes, its sheet keeps the counts and waits for another. A probe's true count is the
// sum over all sheets.
//
// A sheet is mapped whole, and takes memory only where it has been counted in.
#pragma once

#include "model/probes.h"

// With more open isolates than this, some share a sheet.
enum { SHEET_LIMIT = 64 };

typedef struct Sheet {
  uint64_t *counts;  // PROBE_LIMIT of them
  uint32_t user_count;
} Sheet;

// All zeros is none.
typedef struct Sheets {
  Sheet all[SHEET_LIMIT];
  int count;
} Sheets;

// Returns the counts of the sheet with the fewest users, or NULL if there can be no sheet at all.
uint64_t *sheets_take(Sheets *sheets);
void sheets_give_back(Sheets *sheets, const uint64_t *counts);

uint64_t sheets_sum(const Sheets *sheets, Probe probe);

// Sets the counts of the probes before `end` to zero.
void sheets_clear(Sheets *sheets, Probe end);

void sheets_unmap(Sheets *sheets);
