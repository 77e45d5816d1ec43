#include "jit/build/effects.h"

#include "jit/build/cells.h"

// The arguments that some effects are about. The first is the isolate.
enum { TABLE_ARGUMENT = 1, NAME_ARGUMENT = 2 };

void effects_of_helper(Builder *b, Helper helper, Node *const *arguments) {
  unsigned effects = helper_effects(helper);
  Regions anywhere = 0, in_table = 0;
  if (effects & CHANGES_LENGTH) anywhere |= REGION_LENGTH | REGION_SPARSENESS;
  if (effects & CHANGES_SLOTS) in_table |= REGION_SLOTS | REGION_FLAGS;
  if (effects & CHANGES_LAYOUT) anywhere |= REGION_LAYOUT;
  if (effects & CHANGES_FORWARDING) in_table |= REGION_FORWARDING;
  if (effects & CHANGES_ITEMS) anywhere |= REGION_ITEMS;
  if (effects & CHANGES_FIELDS) anywhere |= REGION_FIELDS;
  if (effects & CHANGES_NAMED_FIELD) anywhere |= field_regions(b, arguments[NAME_ARGUMENT]);
  if (effects & CHANGES_UPVALUE_LOCATIONS) anywhere |= REGION_UPVALUE_LOCATION;
  if (anywhere) facts_forget(b, anywhere, NULL);
  if (in_table) facts_forget(b, in_table, arguments[TABLE_ARGUMENT]);
}

void effects_of_slow_path(Builder *b, const Node *node) {
  Node *arguments[NAME_ARGUMENT + 1] = {NULL};
  switch (node->op) {
    case IR_ALLOCATE: return effects_of_helper(b, HELPER_ALLOCATE, arguments);
    case IR_BARRIER: return effects_of_helper(b, HELPER_RECORD_STORE, arguments);
    case IR_FIND_SLOT: return effects_of_helper(b, HELPER_FIND_STRING, arguments);
    // A poll that comes back may have let the collector see objects that were new. If the collector
    // changed a table in any other way, the poll does not come back.
    case IR_POLL: return facts_forget(b, REGION_MARKS, NULL);
    case IR_LOOKUP:
      arguments[TABLE_ARGUMENT] = node->inputs[0];
      arguments[NAME_ARGUMENT] = node->inputs[1];
      return effects_of_helper(b, HELPER_LOOKUP_ENTRY, arguments);
    default: return;
  }
}
