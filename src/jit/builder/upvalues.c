// Turns a content id back into an operand, and leaves the upvalues that have none to cells.h.
#include "jit/builder/upvalues.h"

#include "jit/builder/cells.h"
#include "jit/builder/operands.h"

static Operand read_as_cell(const Context *c, int index) {
  Cell cell = cell_of_upvalue(c, index);
  return cell_read(c, &cell);
}

static Node *closed_payload(const Context *c, Node *upvalue) {
  return node_load(c, MEMBER(upvalue, Upvalue, closed.as), 0);
}

// `id` names a function of the job, or is TAG_CLOSURE for any. Either way, the call that follows
// need not load the closure's id.
static Operand read_closure(const Context *c, Node *upvalue, Node *found, ContentId id) {
  if (id != TAG_CLOSURE) {
    Node *expected = node_symbol(c, SYMBOL_FUNCTION_ID, id - CALLEE_FIRST_FUNCTION);
    require(c, (Test){IF_EQUAL, found, expected}, EXIT_UPVALUE);
  } else if (!ir_is_symbol(found, SYMBOL_FUNCTION_ID)) {
    require_closure_id(c, found, EXIT_UPVALUE);
  }
  Node *closure = closed_payload(c, upvalue);
  FactKey key = {FACT_FUNCTION_ID, 0, closure, NULL};
  if (!fact_find(c, key)) fact_add(c, key, found, 0);
  return operand_tagged(c, TAG_CLOSURE, closure);
}

// Requires that the upvalue has this content id, as the job gives it.
static Operand read_settled(const Context *c, int index, ContentId id) {
  Node *upvalue = upvalue_of_function(c, index);
  Node *found = node_load(c, MEMBER(upvalue, Upvalue, content), 0);
  Tag tag = content_tag(id);
  if (tag == TAG_CLOSURE) return read_closure(c, upvalue, found, id);
  require(c, test_word(c, found, IF_EQUAL, id), EXIT_UPVALUE);
  if (!tag_has_payload(tag)) return operand_bare(c, tag);
  if (content_is_integer(id)) return operand_integer(c, content_integer(id));
  if (callee_id_is_builtin(id)) {
    return operand_tagged(c, tag, node_symbol(c, SYMBOL_BUILTIN, callee_id_builtin(id)));
  }
  Node *payload = closed_payload(c, upvalue);
  return operand_tagged(c, tag, tag == TAG_FLOAT ? node_as_float(c, payload) : payload);
}

void build_get_upvalue(const Context *c) {
  int index = c->instruction.b;
  Operand known;
  if (cell_recall(c, CELL_UPVALUE, upvalue_of_function(c, index), NULL, &known)) {
    return result_set(c, operand_refine(c, known));
  }
  ContentId id = allows(c, MAY_TRUST_FEEDBACK) ? c->site->content : 0;
  result_set(c, id ? read_settled(c, index, id) : read_as_cell(c, index));
}

void build_set_upvalue(const Context *c) {
  Operand value = register_get(c, c->instruction.a);
  // It may point into a frame that this function is inlined in.
  slots_release_captured(c);
  Cell cell = cell_of_upvalue(c, c->instruction.b);
  cell_write(c, &cell, value);
}

Operand indexed_upvalue(const Context *c, int index) {
  bool is_settled = allows(c, MAY_TRUST_FEEDBACK) && !has_seen(c, SEEN_UNSETTLED);
  return is_settled ? read_settled(c, index, TAG_TABLE) : read_as_cell(c, index);
}
