#include "jit/builder/effects.h"

#include "jit/builder/cells.h"

// The arguments that some effects are about. The first is the isolate.
enum { TABLE_ARGUMENT = 1, NAME_ARGUMENT = 2 };

void effects_of_helper(const Context *c, Helper helper, Node *const *arguments) {
  unsigned effects = helper_effects(helper);
  AliasSet anywhere = 0, in_table = 0;
  if (effects & CHANGES_LENGTH) anywhere |= ALIAS_LENGTH | ALIAS_SPARSENESS;
  if (effects & CHANGES_SLOTS) in_table |= ALIAS_SLOTS | ALIAS_FLAGS;
  if (effects & CHANGES_LAYOUT) anywhere |= ALIAS_LAYOUT;
  if (effects & CHANGES_FORWARDING) in_table |= ALIAS_FORWARDING;
  if (effects & CHANGES_ITEMS) anywhere |= ALIAS_ITEMS;
  if (effects & CHANGES_FIELDS) anywhere |= ALIAS_FIELDS;
  if (effects & CHANGES_NAMED_FIELD) anywhere |= field_aliases(c, arguments[NAME_ARGUMENT]);
  if (effects & CHANGES_UPVALUE_LOCATIONS) anywhere |= ALIAS_UPVALUE_LOCATION;
  if (anywhere) facts_forget(c, anywhere, NULL);
  if (in_table) facts_forget(c, in_table, arguments[TABLE_ARGUMENT]);
}

void effects_of_slow_path(const Context *c, const Node *node) {
  Node *arguments[NAME_ARGUMENT + 1] = {NULL};
  switch (node->op) {
    case IR_ALLOCATE: return effects_of_helper(c, HELPER_ALLOCATE, arguments);
    case IR_BARRIER: return effects_of_helper(c, HELPER_RECORD_STORE, arguments);
    case IR_FIND_SLOT: return effects_of_helper(c, HELPER_FIND_STRING, arguments);
    // A poll that comes back may have let the collector see objects that were new. If the collector
    // changed a table in any other way, the poll does not come back.
    case IR_POLL: return facts_forget(c, ALIAS_MARKS, NULL);
    case IR_LOOKUP:
      arguments[TABLE_ARGUMENT] = node->inputs[0];
      arguments[NAME_ARGUMENT] = node->inputs[1];
      return effects_of_helper(c, HELPER_LOOKUP_ENTRY, arguments);
    default: return;
  }
}
