// The loops over a run of values whose length is not known when compiling: the cells of a table,
// and the slots of the stack.
#include "jit/lowering/expansion.h"

// ---- Cells ----

// The tags run downward from `cells`; see cell_tag().
static void finish_if_cell_has_value(Expansion *x, Node *cells, Node *index) {
  Node *above = put_operation(x, IR_SUBTRACT, cells, index);
  Node *tag = put_load(x, (Address){above, NULL, 0, -1, sizeof(Tag), "cell.tag"});
  flow_go_if(x, IF_NOT_EQUAL, tag, put_word(x, TAG_NIL), MOSTLY, &x->done, index);
}

// Goes round the loop again with `index`, but at the edge of a group first skips the vacant ones.
static void repeat_past_vacancies(Expansion *x, Node *index) {
  Junction is_at_edge = {0}, goes_on = {0};
  Node *in_group = put_with(x, IR_AND, index, GROUP_CELL_COUNT - 1);
  flow_go_if(x, IF_EQUAL, in_group, put_word(x, 0), RARELY, &is_at_edge, NULL);
  flow_go(x, &goes_on, index);
  flow_resume(x, &is_at_edge);
  Node *isolate = put_isolate_field(x, ISOLATE_SELF), *are_slots = put_word(x, x->node->are_slots);
  flow_go(x, &goes_on,
          PUT_HELPER(x, SKIP_VACANCIES, isolate, x->node->inputs[3], are_slots, index));
  flow_repeat(x, flow_resume(x, &goes_on));
}

// The slots past SLOTS_IN_ORDER are taken newest first. `start` is SLOTS_IN_ORDER if none has been
// taken yet, and otherwise one more than the last. A program can make it any number.
static void scan_downward(Expansion *x, Node *cells, Node *start, Node *end) {
  Node *in_order = put_word(x, SLOTS_IN_ORDER), *last_taken = put_with(x, IR_ADD, start, -1);
  Junction begun = {0};
  flow_go_if(x, IF_BELOW, last_taken, in_order, OFTEN, &begun, end);
  flow_go_if(x, IF_ABOVE, last_taken, end, OFTEN, &begun, end);
  flow_go(x, &begun, last_taken);
  Node *above = flow_loop(x, flow_resume(x, &begun));
  flow_go_if(x, IF_BELOW_EQUAL, above, in_order, OFTEN, &x->done, end);
  Node *index = put_with(x, IR_ADD, above, -1);
  finish_if_cell_has_value(x, cells, index);
  repeat_past_vacancies(x, index);
}

// The search of table_traverse().
void expand_next(Expansion *x) {
  Node *cells = x->node->inputs[0], *end = x->node->inputs[2];
  Junction is_past_order = {0};
  Node *index = flow_loop(x, x->node->inputs[1]);
  if (x->node->are_slots) {
    flow_go_if(x, IF_ABOVE_EQUAL, index, put_word(x, SLOTS_IN_ORDER), RARELY, &is_past_order,
               index);
  }
  flow_go_if(x, IF_ABOVE_EQUAL, index, end, OFTEN, &x->done, index);
  finish_if_cell_has_value(x, cells, index);
  Node *next = put_with(x, IR_ADD, index, 1);
  if (!x->node->are_slots) return repeat_past_vacancies(x, next);
  flow_repeat(x, next);
  scan_downward(x, cells, flow_resume(x, &is_past_order), end);
}

// ---- Slots of the stack ----

#define SLOT_MEMBER(slots, distance, name) \
  ((Address){slots, distance, 0, offsetof(Value, name), sizeof(((Value *)0)->name), "Value." #name})

static Node *put_size_of_slots(Expansion *x, Node *count) {
  return put_with(x, IR_SHIFT_LEFT, count, __builtin_ctz(sizeof(Value)));
}

// It copies each tag as one byte, which spares the link that may be in the rest of its word.
void expand_move_values(Expansion *x) {
  Node *to = x->node->inputs[0], *from = x->node->inputs[1];
  Node *size_bytes = put_size_of_slots(x, x->node->inputs[2]);
  Node *distance = flow_loop(x, put_word(x, 0));
  flow_go_if(x, IF_GREATER_EQUAL, distance, size_bytes, OFTEN, &x->done, NULL);
  put_store(x, SLOT_MEMBER(to, distance, as), put_load(x, SLOT_MEMBER(from, distance, as)));
  put_store(x, SLOT_MEMBER(to, distance, tag), put_load(x, SLOT_MEMBER(from, distance, tag)));
  flow_repeat(x, put_with(x, IR_ADD, distance, sizeof(Value)));
}

void put_fill_nil(Expansion *x, Junction *is_filled) {
  Node *count = x->node->inputs[0];
  int64_t wanted_count = x->node->wanted_count;
  flow_go_if(x, IF_GREATER_EQUAL, count, put_word(x, wanted_count), MOSTLY, is_filled, NULL);
  Node *distance = flow_loop(x, put_size_of_slots(x, count));
  Address tag = SLOT_MEMBER(put_base(x), distance, tag);
  tag.offset += x->node->frame_offset;
  put_store(x, tag, put_word(x, TAG_NIL));
  Node *next = put_with(x, IR_ADD, distance, sizeof(Value));
  Node *size_bytes = put_word(x, wanted_count * (int64_t)sizeof(Value));
  flow_go_if(x, IF_GREATER_EQUAL, next, size_bytes, OFTEN, is_filled, NULL);
  flow_repeat(x, next);
}

void expand_fill_nil(Expansion *x) { put_fill_nil(x, &x->done); }
