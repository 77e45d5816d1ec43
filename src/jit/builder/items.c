// Builds the bounds check of an integer key, and for an array that counts from 0, the choice
// between the zero cell and the others.
#include "jit/builder/items.h"

#include "jit/builder/bounds.h"

static Node *table_array_capacity(const Context *c, Node *table) {
  return node_load(c, MEMBER(table, Table, array_capacity), ALIAS_ARRAY);
}

// The cell at `position` in the array part. What is known of it is filed under `index`, its key
// less one, as for any other item.
static Cell cell_at(const Context *c, Node *table, Node *position, Node *index) {
  Cell cell = cell_of_item(c, table, position);
  cell.key = index;
  return cell;
}

Cell zero_cell_of(const Context *c, Node *table) {
  return cell_at(c, table, table_array_capacity(c, table), node_word(c, -1));
}

void branch_if_zero_cell(const Context *c, Node *table, Node *key, Join *found) {
  Join has_cell = {0}, done = {0};
  if (ir_is_constant(key) && key->integer != 0) return;
  path_branch_rarely(c, table_has_flag(c, table, TABLE_HAS_ZERO_CELL), &has_cell);
  path_jump(c, &done);
  if (path_resume(c, &has_cell)) path_branch(c, test_word(c, key, IF_EQUAL, 0), found);
  path_resume(c, &done);
}

static bool leave_if(const Context *c, Test test, Join *outside) {
  return path_branch_if_seen(c, outside != NULL, test, outside, EXIT_NO_VALUE);
}

// Goes on if the key is from 1 to the length, or is 0 and the table has the zero cell.
static bool check_bounds_from_zero(const Context *c, Node *table, Node *key, Join *outside) {
  Test has_cell = table_has_flag(c, table, TABLE_HAS_ZERO_CELL);
  if (!outside && may_guess(c)) {
    require(c, has_cell, EXIT_NO_VALUE);
  } else {
    Join lacks_cell = {0}, done = {0};
    path_branch_rarely(c, test_negated(has_cell), &lacks_cell);
    path_jump(c, &done);
    if (path_resume(c, &lacks_cell)) leave_if(c, test_word(c, key, IF_EQUAL, 0), outside);
    path_resume(c, &done);
  }
  if (ir_is_integer(key, 0)) return is_reachable(c);
  return leave_if(c, (Test){IF_ABOVE, key, table_array_length(c, table)}, outside);
}

// A branch on key 0 would often be mispredicted, as where the keys are small numbers from data. But
// the index of key 0 is the greatest unsigned number, and its cell is at the capacity, so the
// lesser of the two is right for every key.
static Node *position_from_zero(const Context *c, Node *table, Node *index) {
  Node *capacity = table_array_capacity(c, table);
  if (ir_is_integer(index, -1)) return capacity;
  FactKey key = {IR_SELECT, 0, index, capacity};
  Node *known = fact_find(c, key);
  if (known) return known;
  return fact_add(c, key, test_select(c, (Test){IF_BELOW, index, capacity}, index, capacity), 0);
}

bool find_item(const Context *c, Node *table, Node *key, Join *outside, Cell *cell) {
  key = fact_refine(c, key);
  Node *index = node_with(c, IR_ADD, key, -1);
  bool may_be_zero = has_seen(c, SEEN_ZERO_CELL) && (!ir_is_constant(key) || key->integer == 0) &&
                     (outside || !index_has_risen(c, index, table_array_length(c, table)));
  bool is_found = may_be_zero ? check_bounds_from_zero(c, table, key, outside)
                              : check_bounds(c, index, table_array_length(c, table), outside);
  if (!is_found) return false;
  *cell = cell_at(c, table, may_be_zero ? position_from_zero(c, table, index) : index, index);
  return true;
}
