// Finds the cell that a table's array part has for an integer key: one of those from 1 to the
// length, or the zero cell (model/table.h). Reads, writes and traversals share this.
#pragma once

#include "jit/builder/cells.h"

// Whether the instruction may make a guess that its feedback says nothing against. If the guess is
// wrong there may be nothing to record but the failure, which then rules it out.
static inline bool may_guess(const Context *c) {
  return allows(c, MAY_TRUST_FEEDBACK) && !has_seen(c, SEEN_FAILURE);
}

// Goes on if `key` has a cell in the array part, and sets `cell`. Otherwise it goes to `outside`,
// or fails a requirement if that is NULL. Key 0 counts only if the feedback has SEEN_ZERO_CELL.
bool find_item(const Context *c, Node *table, Node *key, Join *outside, Cell *cell);

// The table must have TABLE_HAS_ZERO_CELL.
Cell zero_cell_of(const Context *c, Node *table);

// Goes to `found` if `key` is 0 and the table has the zero cell.
void branch_if_zero_cell(const Context *c, Node *table, Node *key, Join *found);
