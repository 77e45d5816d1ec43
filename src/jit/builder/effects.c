// Translates declared effects into alias classes, and forgets the facts that depend on those.
#include "jit/builder/effects.h"

#include "jit/builder/cells.h"

// What the effects may change in any object.
static AliasSet changed_anywhere(Effects effects) {
  AliasSet aliases = 0;
  if (effects & CHANGES_LENGTH) aliases |= ALIAS_LENGTH | ALIAS_SPARSENESS;
  if (effects & CHANGES_LAYOUT) aliases |= ALIAS_LAYOUT;
  if (effects & CHANGES_ITEMS) aliases |= ALIAS_ITEMS;
  if (effects & CHANGES_FIELDS) aliases |= ALIAS_FIELDS;
  if (effects & CHANGES_METATABLE) aliases |= ALIAS_METATABLE;
  if (effects & CHANGES_UPVALUE_LOCATIONS) aliases |= ALIAS_UPVALUE_LOCATION;
  if (effects & CHANGES_HIDDEN_STATE) aliases |= ALIAS_C_MEMORY;
  if (effects & CHANGES_ANYTHING) aliases |= ALIAS_EVERYTHING;
  return aliases;
}

// What they may change only in the table that the function is given.
static AliasSet changed_in_its_table(Effects effects) {
  AliasSet aliases = 0;
  if (effects & CHANGES_SLOTS) aliases |= ALIAS_SLOTS | ALIAS_FLAGS;
  if (effects & CHANGES_FORWARDING) aliases |= ALIAS_FORWARDING;
  return aliases;
}

// The argument for the first parameter of a type. The prototype must have one.
static Node *argument_of_type(const Prototype *prototype, Node *const *arguments, CType wanted) {
  for (const uint8_t *type = prototype->parameters; *type != wanted; type++) {
    assert(*type != C_VOID);
    arguments += c_type_row(*type).word_count + c_type_row(*type).float_count;
  }
  return *arguments;
}

void effects_of_helper(const Context *c, Helper helper, Node *const *arguments) {
  const Prototype *prototype = &helper_prototypes[helper];
  Effects effects = prototype->effects;
  if (!effects) return;
  AliasSet anywhere = changed_anywhere(effects), in_table = changed_in_its_table(effects);
  if (effects & CHANGES_NAMED_FIELD) {
    anywhere |= field_aliases(c, argument_of_type(prototype, arguments, C_STRING));
  }
  if (anywhere) facts_forget(c, anywhere, NULL);
  if (in_table) facts_forget(c, in_table, argument_of_type(prototype, arguments, C_TABLE));
}

// The arguments that no effect can be about are left NULL.
void effects_of_slow_path(const Context *c, const Node *node) {
  Node *const *inputs = node->inputs;
  switch (node->op) {
    case IR_ALLOCATE: return effects_of_helper(c, HELPER_ALLOCATE, (Node *[3]){NULL});
    case IR_STAND_IN: return effects_of_helper(c, HELPER_STAND_IN, (Node *[3]){NULL});
    case IR_BARRIER: return effects_of_helper(c, HELPER_RECORD_STORE, (Node *[4]){NULL});
    case IR_FIND_SLOT: return effects_of_helper(c, HELPER_FIND_STRING, inputs);
    case IR_LOOKUP:
      return effects_of_helper(c, HELPER_LOOKUP_ENTRY, (Node *[]){NULL, inputs[0], inputs[1]});
    // A poll that comes back may have let the collector see objects that were new. If the collector
    // changed a table in any other way, the poll does not come back.
    case IR_POLL: return facts_forget(c, ALIAS_MARKS, NULL);
    default: return;
  }
}

void effects_assert_within(const Context *c, Effects effects) {
  // The slots that take the results may be captured, whatever the function is.
  AliasSet allowed = ALIAS_UPVALUES | changed_anywhere(effects) | changed_in_its_table(effects);
  if (effects & CHANGES_NAMED_FIELD) allowed |= ALIAS_FIELDS;
  (void)c, (void)allowed;
  assert(!(c->builder->changed_lately & ~allowed) && "an inline form has an undeclared effect");
}
