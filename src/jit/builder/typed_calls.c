// Builds the call of a host's function, and the checks that follow it.
#include "jit/builder/typed_calls.h"

#include "model/signature.h"

// Sets the flag by which a debug build catches a function that uses its lua_State.
static void mark_call(const Context *c, bool is_inside) {
#ifdef NDEBUG
  (void)c, (void)is_inside;
#else
  Address flag = {node_isolate_field(c, ISOLATE_IS_IN_TYPED_CALL), NULL, 0, 0, sizeof(bool)};
  node_write(c, flag, node_word(c, is_inside));
#endif
}

// Lua gets a copy of the text, or nil for NULL.
static void give_text(const Context *c, const DirectCall *direct, Node *text) {
  Join none = {0};
  path_branch(c, test_word(c, text, IF_EQUAL, 0), &none);
  Node *string = HELPER(c, TYPED_STRING, node_isolate(c), text);
  guard_after_effect(c, test_word(c, string, IF_NOT_EQUAL, 0), EXIT_TYPED_CALL);
  give_value(c, direct, operand_tagged(c, TAG_STRING, string));
  if (path_resume(c, &none)) give_value(c, direct, operand_bare(c, TAG_NIL));
}

void call_typed_function(const Context *c, const DirectCall *direct, Node *closure) {
  const Prototype *prototype = &direct->prototype;
  CArguments passed = pass_arguments(c, direct, prototype);
  passed.nodes[passed.count++] = typed_upvalue(c, closure, TYPED_FUNCTION);
  IrType type = prototype->result == C_NUMBER ? TYPE_FLOAT : TYPE_WORD;
  mark_call(c, true);
  Node *result = node_append(c, IR_CALL_TYPED, type, passed.count, passed.nodes);
  mark_call(c, false);
  assert(prototype->effects == CHANGES_HIDDEN_STATE && "so no other fact is lost");
  facts_forget(c, ALIAS_C_MEMORY, NULL);
  note_effect(c);

  // A function needs the isolate to call apolune_fail().
  if (prototype->parameters[0] == C_ISOLATE) {
    Address address = {node_isolate_field(c, ISOLATE_TYPED_ERROR), NULL, 0, 0, sizeof(String *)};
    Node *error = node_read(c, address, TYPE_WORD);
    guard_after_effect(c, test_word(c, error, IF_EQUAL, 0), EXIT_TYPED_CALL);
  }
  if (prototype->result == C_TEXT) return give_text(c, direct, result);
  give_unboxed(c, direct, result);
}
