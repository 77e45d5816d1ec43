// Works out what a call knows of its arguments, and moves guards of parameters to the entry.
#include "jit/builder/parameters.h"

#include "jit/doubts.h"

Node *doubts_of_call(const Context *c, const Call *call) {
  Doubts doubts = ALL_DOUBTS;
  int64_t count = ir_is_constant(call->argument_count) ? call->argument_count->integer : 0;
  for (int i = 0; i < MINIMUM(count, DOUBTED_COUNT_LIMIT); i++) {
    Node *tag = slot_known(c->builder->state, call->slot + 1 + i)->tag;
    doubts &= ~(doubt_of_count(i + 1) | (tag ? doubt_of_tag(i, known_tag(c, tag)) : 0));
  }
  return node_word(c, doubts);
}

// Code that runs under a hook keeps its guards where they are, since an exit from the entry would
// come before the hook has been told of the call.
void parameters_open_entry(const Context *c) {
  const JobFunction *function = c->frame->function;
  if (function->is_vararg || function->parameter_count > DOUBTED_COUNT_LIMIT ||
      c->builder->job->variant != VARIANT_PLAIN) {
    return;
  }
  State *state = c->builder->state;
  c->builder->entry = (EntryGuards){state->block, state->block->last, slots_frame_state(c, false)};
  state->frame_state = NULL;
}

// Whether the code so far has only read and checked, with no branch. Every call then comes here or
// exits, and the stack still has the arguments. An inlined function keeps its guards, since an exit
// may have to resume inside it; see enter() in inlining.c.
static bool is_in_prologue(const Context *c) {
  EntryGuards *entry = &c->builder->entry;
  if (entry->block != c->builder->state->block || c->frame->outer) return false;
  for (const Node *node = entry->last->next; node; node = node->next) {
    if (node->op == IR_LOAD || node->op == IR_GUARD || ir_properties(node) & IR_PURE) continue;
    if (ir_is_for_observer(node)) continue;
    entry->block = NULL;
    return false;
  }
  return true;
}

static void insert_at_entry(EntryGuards *entry, Node *node) {
  node->next = entry->last->next;
  entry->last->next = node;
  if (entry->block->last == entry->last) entry->block->last = node;
  entry->last = node;
}

bool parameters_guard_at_entry(const Context *c, Test test, ExitReason reason) {
  EntryGuards *entry = &c->builder->entry;
  int parameter = ir_loaded_tag_slot(test.left);
  if (parameter < 0 || parameter >= c->builder->job->functions.items[0]->parameter_count ||
      test.condition != IF_EQUAL || !ir_is_constant(test.right) ||
      !doubt_of_tag(parameter, test.right->integer) || !is_in_prologue(c)) {
    return false;
  }
  // On no path the nodes go into no block, and they still belong to the current instruction.
  State *path = path_switch(c, c->builder->no_path);
  Node *tag = node_read(c, slot_tag_address(c, parameter, sizeof(Tag)), TYPE_WORD);
  Node *guard = NODE(c, IR_GUARD, TYPE_NONE, tag, test.right);
  path_switch(c, path);
  guard->condition = IF_EQUAL;
  guard->frame_state = entry->frame_state;
  guard->reason = reason;
  insert_at_entry(entry, tag);
  insert_at_entry(entry, guard);
  return true;
}
