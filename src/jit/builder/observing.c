#include "jit/builder/observing.h"

#include "jit/builder/operands.h"

// An exit that resumed before the count would have the interpreter make it again.
static void count_probe(const Context *c, size_t index) {
  const Probe *probes = c->frame->function->probes;
  if (!probes || probes[index] == NO_PROBE) return;
  Node *count = node_append(c, IR_COUNT, TYPE_NONE, 0, NULL);
  count->probe = probes[index];
  count->pass_count = 1;
  c->builder->state->frame_state = NULL;
}

void observe_entry(const Context *c) { count_probe(c, PROBE_INDEX_OF_ENTRY); }

static void observe_way(const Context *c, Way way) {
  count_probe(c, probe_index_of_way(c->pc, way));
}

// The paths stay apart and in their order, so they merge afterwards just as unobserved ones would.
static void pass_on(const Context *c, Way way) {
  State *first = c->ways[way].paths, *last = NULL;
  if (!first) return;
  State *current = c->builder->state;
  for (State *path = first; path; path = path->next) {
    path_switch(c, last = path);
    observe_way(c, way);
  }
  path_switch(c, current);
  Join *arrival = arrival_at(c, instruction_destination(c->frame->function->code, c->pc, way));
  last->next = arrival->paths;
  arrival->paths = first;
}

void observe_instruction(const Context *c, void (*build)(const Context *c)) {
  Join ways[WAY_COUNT] = {0};
  Context observed = *c;
  observed.ways = ways;
  build(&observed);
  for (Way way = 0; way < WAY_COUNT; way++) pass_on(&observed, way);
  if (is_reachable(c)) observe_way(c, WAY_ON);
}
