// The inline forms of upvalue_open() and upvalues_close(); captures.h says when they apply.
#include "jit/builder/captures.h"

#include "jit/builder/allocations.h"
#include "jit/builder/cells.h"

// With more than this many to open or close, the code would grow by more than it gains.
enum { INLINE_CAPTURE_LIMIT = 6 };

// The tags whose content id is not simply CONTENT_PENDING while the upvalue is open, and those
// whose id is not simply the tag once it is closed. See model/upvalue.h.
enum {
  TAGS_SETTLED_WHEN_OPENED = 1 << TAG_NIL | 1 << TAG_FALSE | 1 << TAG_TRUE | 1 << TAG_C_FUNCTION,
  TAGS_WITH_OWN_IDS = 1 << TAG_NIL | 1 << TAG_C_FUNCTION | 1 << TAG_CLOSURE,
};

static const RegisterSet *captured_registers(const Context *c) {
  return &c->frame->analysis->captured[c->pc];
}

static Address list_head(const Context *c) {
  return MEMBER(node_thread(c), lua_State, open_upvalues);
}

static FactKey key_of_slot(const Context *c, int slot) {
  return (FactKey){FACT_CAPTURE, slot, node_base(c), NULL};
}

static FactKey key_of_openness(Node *upvalue) { return (FactKey){FACT_IS_OPEN, 0, upvalue, NULL}; }

// The upvalue that this code has opened in place for the slot, if that is surely still open.
static Node *known_upvalue(const Context *c, int slot) {
  Node *upvalue = fact_find(c, key_of_slot(c, slot));
  return upvalue && fact_find(c, key_of_openness(upvalue)) ? upvalue : NULL;
}

// Has the VM replace the upvalue's content id, if the tag is in the set.
static void identify_rare_content(const Context *c, Node *upvalue, Node *tag, int tag_set) {
  Join is_rare = {0}, done = {0};
  Node *bits = node_compute(c, IR_SHIFT_RIGHT, node_word(c, tag_set), tag);
  path_branch_rarely(c, test_word(c, bits, IF_ANY_BIT, 1), &is_rare);
  if (!is_rare.paths) return;
  path_jump(c, &done);
  path_resume(c, &is_rare);
  HELPER(c, IDENTIFY_CONTENT, upvalue);
  path_resume(c, &done);
}

// ---- Opening ----

static Node *open_by_helper(const Context *c, JobUpvalue source) {
  Node *thread = node_thread(c), *location = slot_pointer(c, c->frame->base + source.index);
  Node *upvalue = HELPER(c, OPEN_UPVALUE, thread, location, node_word(c, source.assigners));
  require_object(c, upvalue);
  return upvalue;
}

// Fills in an upvalue that has just been allocated.
static void open_in_place(const Context *c, Node *upvalue, JobUpvalue source, Node *next) {
  int slot = c->frame->base + source.index;
  ContentId content = source.assigners == ASSIGNED_BY_ANY ? CONTENT_VARIES : CONTENT_PENDING;
  node_write(c, MEMBER(upvalue, Upvalue, content), node_word(c, content));
  node_write(c, MEMBER(upvalue, Upvalue, location), slot_pointer(c, slot));
  node_write(c, MEMBER(upvalue, Upvalue, open.next), next);
  node_write(c, MEMBER(upvalue, Upvalue, open.thread), node_thread(c));
  Operand value = slot_get(c, slot);
  if (source.assigners == ASSIGNED_BY_NONE) {
    identify_rare_content(c, upvalue, value.tag, TAGS_SETTLED_WHEN_OPENED);
  }
  fact_add(c, key_of_slot(c, slot), upvalue, 0);
  fact_add(c, key_of_openness(upvalue), node_word(c, content), ALIAS_UPVALUE_LOCATION);
  // A local function can capture the register that it is about to be assigned to.
  if (source.index != operand_index(c->instruction.a)) cell_assume_upvalue(c, upvalue, value);
}

// Lists the child's upvalues that are to be opened in place, from the lowest register up, and
// returns how many there are. It is none, or all that lie above the captured registers.
static int choose_in_place(const Context *c, const JobChild *child, int *chosen) {
  int count = 0, first_free = register_set_end(captured_registers(c));
  for (int i = 0; i < child->upvalue_count; i++) {
    JobUpvalue source = child->upvalues[i];
    if (!source.is_register || source.index < first_free) continue;
    // A main chunk seldom runs twice, and the VM has more to say about its variables.
    if (count == INLINE_CAPTURE_LIMIT || source.assigners == ASSIGNED_BY_NONE_AT_TOP) return 0;
    int at = count++;
    for (; at > 0 && child->upvalues[chosen[at - 1]].index >= source.index; at--) {
      // Only a binary chunk can name a register twice.
      if (child->upvalues[chosen[at - 1]].index == source.index) return 0;
      chosen[at] = chosen[at - 1];
    }
    chosen[at] = i;
  }
  return count;
}

void captures_open(const Context *c, const JobChild *child, Node **upvalues) {
  int chosen[INLINE_CAPTURE_LIMIT];
  int count = allows(c, MAY_WRITE_OUT) ? choose_in_place(c, child, chosen) : 0;
  for (int i = 0; i < child->upvalue_count; i++) {
    JobUpvalue source = child->upvalues[i];
    if (!source.is_register) continue;
    // The upvalue will read the stack.
    int slot = c->frame->base + source.index;
    slots_write(c, slot, slot + 1);
    if (count && source.index >= child->upvalues[chosen[0]].index) continue;
    upvalues[i] = known_upvalue(c, slot);
    if (!upvalues[i]) upvalues[i] = open_by_helper(c, source);
  }
  if (!count) return;

  // None joins the list until all have their memory.
  for (int i = 0; i < count; i++) {
    upvalues[chosen[i]] = allocate_object(c, KIND_UPVALUE, sizeof(Upvalue));
  }
  Node *head = node_read(c, list_head(c), TYPE_WORD);
  for (int i = 0; i < count; i++) {
    open_in_place(c, upvalues[chosen[i]], child->upvalues[chosen[i]], head);
    head = upvalues[chosen[i]];
  }
  node_write(c, list_head(c), head);
  note_effect(c);
}

// ---- Closing ----

typedef struct Capture {
  Node *upvalue;
  int slot;
  bool settles;
} Capture;

// The upvalue has left the list.
static void close_in_place(const Context *c, Capture capture) {
  Node *upvalue = capture.upvalue;
  Operand value = slot_get(c, capture.slot);
  Node *closed = node_with(c, IR_ADD, upvalue, offsetof(Upvalue, closed));
  node_write_payload(c, MEMBER(upvalue, Upvalue, closed.as), value);
  node_write(c, MEMBER(upvalue, Upvalue, closed.tag), value.tag);
  node_write(c, MEMBER(upvalue, Upvalue, location), closed);
  facts_forget(c, ALIAS_UPVALUE_LOCATION, upvalue);
  write_barrier(c, upvalue, value, NULL);
  if (!capture.settles) return;
  node_write(c, MEMBER(upvalue, Upvalue, content), value.tag);
  identify_rare_content(c, upvalue, value.tag, TAGS_WITH_OWN_IDS);
}

void captures_close(const Context *c, int first) {
  const RegisterSet *captured = captured_registers(c);
  Capture captures[INLINE_CAPTURE_LIMIT];
  int count = 0;
  bool knows_all = true;
  for (int index = MAXIMUM(first - c->frame->base, 0); index < register_set_end(captured);
       index++) {
    if (!register_set_has(captured, index)) continue;
    Node *upvalue = known_upvalue(c, c->frame->base + index);
    knows_all = upvalue && count < INLINE_CAPTURE_LIMIT;
    if (!knows_all) break;
    bool settles = ir_is_integer(fact_find(c, key_of_openness(upvalue)), CONTENT_PENDING);
    captures[count++] = (Capture){upvalue, c->frame->base + index, settles};
  }
  if (knows_all && count) {
    Node *rest = node_read(c, MEMBER(captures[0].upvalue, Upvalue, open.next), TYPE_WORD);
    node_write(c, list_head(c), rest);
    for (int i = 0; i < count; i++) close_in_place(c, captures[i]);
  } else {
    Node *thread = node_thread(c), *level = slot_pointer(c, first);
    HELPER(c, CLOSE_UPVALUES, thread, level);
  }
  note_effect(c);
}
