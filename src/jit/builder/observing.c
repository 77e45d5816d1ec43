#include "jit/builder/observing.h"

#include "jit/builder/operands.h"

// ---- Coverage ----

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

// ---- Sample points ----

static void add_sample_point(const Context *c) {
  if (!c->builder->job->has_sample_points || !is_reachable(c)) return;
  const Node *last = c->builder->state->block->last;
  if (!last || last->op != IR_SAMPLE) node_append(c, IR_SAMPLE, TYPE_NONE, 0, NULL);
}

void observe_call(const Context *c) { add_sample_point(c); }

static bool leaves_line(const Context *c, Way way) {
  const JobFunction *function = c->frame->function;
  uint32_t next = instruction_destination(function->code, c->pc, way);
  return function->lines && next != NO_DESTINATION &&
         function->lines[next] != function->lines[c->pc];
}

// Whether it does little but choose a way. One point before it then serves both ways, and those
// need no blocks of their own.
static bool only_chooses(const Context *c) {
  Opcode opcode = c->instruction.opcode;
  if (!opcode_is_test(opcode)) return opcode_jumps(opcode);
  return !has_seen(c, SEEN_STRINGS | SEEN_GENERIC) && !c->site->plan_count;
}

static bool has_point_before(const Context *c) {
  Opcode opcode = c->instruction.opcode;
  return opcode_is_return(opcode) || opcode == OP_TAIL_CALL ||
         (only_chooses(c) && (leaves_line(c, WAY_ON) || leaves_line(c, WAY_JUMP)));
}

// ---- Instructions ----

static void observe_way(const Context *c, Way way) {
  if (leaves_line(c, way) && !only_chooses(c)) add_sample_point(c);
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
  if (has_point_before(c)) add_sample_point(c);
  build(&observed);
  for (Way way = 0; way < WAY_COUNT; way++) pass_on(&observed, way);
  if (is_reachable(c)) observe_way(c, WAY_ON);
}
