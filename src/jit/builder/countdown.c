// Builds the tests of the countdown, and the payments.
#include "jit/builder/countdown.h"

#include "jit/builder/paths.h"

static bool counts(const Context *c) {
  return c->builder->job->variant != VARIANT_PLAIN && is_reachable(c);
}

static Address countdown_address(const Context *c) {
  return MEMBER(node_thread(c), lua_State, hook_countdown);
}

void countdown_start_instruction(const Context *c) {
  if (!counts(c)) return;
  countdown_commit(c);
  if (!instruction_is_announced(c->frame->function->code, c->pc)) return;
  Tally *tally = &c->builder->state->tally;
  if (tally->margin == 0) {
    Node *countdown = node_read(c, countdown_address(c), TYPE_WORD);
    path_guard(c, test_word(c, countdown, IF_ABOVE, tally->spent_count + COUNTING_MARGIN),
               EXIT_COUNTDOWN);
    tally->margin = COUNTING_MARGIN;
  }
  tally->margin--;
  tally->is_under_way = true;
}

void countdown_refund(const Context *c) {
  if (!counts(c)) return;
  countdown_commit(c);
  c->builder->state->tally.spent_count--;
}

// Changes the countdown so that the current path is left owing `spent_count`. That may mean adding.
static void pay_down_to(const Context *c, int32_t spent_count) {
  State *state = c->builder->state;
  int32_t change = spent_count - state->tally.spent_count;
  if (change == 0) return;
  Address address = countdown_address(c);
  Node *countdown = node_read(c, address, TYPE_WORD);
  node_write(c, address, NODE(c, IR_ADD, TYPE_WORD, countdown, node_word(c, change)));
  state->tally.spent_count = spent_count;
  // An exit with an earlier frame state would pay again.
  state->frame_state = NULL;
}

void countdown_settle(const Context *c) {
  if (!counts(c)) return;
  countdown_commit(c);
  pay_down_to(c, 0);
  c->builder->state->tally.margin = 0;
}

// The path that pays nothing is the hot one that has run the fewest instructions.
static bool is_likelier(const State *path, const State *other) {
  if (path->block->is_cold != other->block->is_cold) return other->block->is_cold;
  return path->tally.spent_count < other->tally.spent_count;
}

// A path with no instruction under way has finished one, or has had an effect in it. Either way no
// exit after the merge can start the instruction of another path again, so all can commit theirs.
void countdown_reconcile(const Context *c, State *paths) {
  if (c->builder->job->variant == VARIANT_PLAIN) return;
  bool all_are_under_way = true;
  for (State *path = paths; path; path = path->next) all_are_under_way &= path->tally.is_under_way;
  const State *likeliest = paths;
  int margin = COUNTING_MARGIN;
  for (State *path = paths; path; path = path->next) {
    path_switch(c, path);
    if (!all_are_under_way) countdown_commit(c);
    if (is_likelier(path, likeliest)) likeliest = path;
    margin = MINIMUM(margin, path->tally.margin);
  }
  for (State *path = paths; path; path = path->next) {
    path_switch(c, path);
    pay_down_to(c, likeliest->tally.spent_count);
    path->tally.margin = margin;
  }
}
