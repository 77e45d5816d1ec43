// Builds the stops of announcing code. vm/jit/events.c is what runs at each.
#include "jit/builder/events.h"

#include "jit/builder/operations.h"
#include "jit/builder/slots.h"

static void announce(const Context *c, int event) {
  if (!announces_events(c) || !is_reachable(c)) return;
  assert(!c->frame->outer && "announcing code inlines nothing");
  hand_stack_to_vm(c);
  node_append(c, IR_ANNOUNCE, TYPE_NONE, 0, NULL)->event = event;
  slots_after_running_lua(c);
  slots_forget(c, 0, SLOT_LIMIT);
  recount_open_values(c);
}

void announce_call(const Context *c, Node *argument_count) {
  if (!announces_events(c)) return;
  // A vararg function has left its arguments below its frame.
  store_top(c, 0, c->frame->function->is_vararg ? node_word(c, 0) : argument_count);
  announce(c, LUA_HOOKCALL);
}

bool announce_line(const Context *c) {
  if (!announces_events(c) || !c->builder->job->line_starts.items[c->pc] ||
      !instruction_is_announced(c->frame->function->code, c->pc)) {
    return false;
  }
  announce(c, LUA_HOOKLINE);
  return true;
}

void announce_return(const Context *c) { announce(c, LUA_HOOKRET); }
