// Loops. The header is built before the body, so it assumes what the loop's summary allows, and the
// back edge checks that. Hoisting is peeling: what a first iteration has loaded and checked is
// known in the loop unless the summary says that it changes.
#include "jit/builder/bounds.h"
#include "jit/builder/instructions.h"
#include "jit/builder/walk.h"

enum { PEELED_NODE_LIMIT = 700 };

// Each level takes C stack. Only `goto` can nest loops more deeply than the parser allows.
enum { LOOP_DEPTH_LIMIT = 200 };

// A loop whose body is being built.
typedef struct OpenLoop {
  uint32_t header_pc;
  const LoopExtent *extent;
  LoopSummary *summary;
  Loop *loop;
  AliasSet assumed;  // what the header took to stay the same
  int register_count;
  Slot *registers;  // at the header
  State *entry;     // its block gets its jump when the loop is closed
  CountingLoop counting;
} OpenLoop;

static bool varies(const Builder *b, const OpenLoop *open, int index) {
  return register_set_has(&open->extent->assigned, index) &&
         register_set_has(&b->frame->analysis->live[open->header_pc], index);
}

static Node *new_phi(Builder *b, Block *header, Node *entering) {
  Node *phi = ir_new_node(b->graph, IR_PHI, entering->type, 2);
  phi->inputs[0] = entering;
  phi->inputs[1] = phi;
  VECTOR_PUSH(b->arena, header->phis, phi);
  return phi;
}

// What a register that the loop assigns is at the header.
static Slot open_register(Builder *b, const OpenLoop *open, int index, bool stays_in_memory) {
  int slot = b->frame->base + index;
  Node *tag = slot_at(b->state, slot)->tag;
  bool is_stable = tag && ir_is_constant(tag) && !register_set_has(&open->summary->unstable, index);
  if (stays_in_memory) return (Slot){.tag = is_stable ? tag : NULL};

  Block *header = open->loop->header;
  if (!is_stable) tag = new_phi(b, header, slot_tag(b, slot));
  Node *payload = slot_payload(b, slot);
  payload = ir_is_integer(tag, TAG_FLOAT) ? node_as_float(b, payload) : node_as_word(b, payload);
  return (Slot){tag, new_phi(b, header, payload), true, true, false};
}

// The collector will read the stack up to the top, where a dead slot must keep nothing alive.
static void poll(Builder *b) {
  const RegisterSet *live = &b->frame->analysis->live[b->frame->pc];
  for (int index = 0; index < register_set_end(live); index++) {
    if (register_set_has(live, index)) continue;
    Slot *slot = slot_at(b->state, b->frame->base + index);
    *slot = (Slot){node_word(b, TAG_NIL), node_undefined(b), true, false, false};
  }
  Node *node = node_append(b, IR_POLL, TYPE_NONE, 0, NULL);
  node->reason = EXIT_INTERRUPT;
  node->frame_state = slots_frame_state(b, true);
  b->state->owes_poll = false;
  slots_drop_dead(b, b->state, b->frame->pc);
}

// The first register of the integer `for` that the loop is, if it counts by one; or -1.
static int counted_register(Builder *b, const OpenLoop *open) {
  const JobFunction *function = b->frame->function;
  uint32_t last_pc = open->extent->last_pc;
  int first = operand_index(function->code[last_pc].a);
  if (function->code[last_pc].opcode != OP_FOR_LOOP || open->extent->jump_count != 1 ||
      jump_target(function->code, last_pc) != open->header_pc ||
      open->summary->counts_irregularly || !is_trusted(b, &function->sites[last_pc])) {
    return -1;
  }
  const Slot *step = slot_at(b->state, b->frame->base + first + FOR_STEP);
  bool is_unit = ir_is_integer(step->payload, 1) || ir_is_integer(step->payload, -1);
  bool is_steady = !varies(b, open, first + FOR_LAST) && !varies(b, open, first + FOR_STEP);
  return ir_is_integer(step->tag, TAG_INTEGER) && is_unit && is_steady ? first : -1;
}

static void start_counting(Builder *b, OpenLoop *open) {
  int first = counted_register(b, open), slot = b->frame->base + first;
  if (first < 0) return;
  Node *index = open->registers[first + FOR_INDEX].payload;
  Node *variable = open->registers[first + FOR_VARIABLE].payload;
  Node *last = slot_at(b->state, slot + FOR_LAST)->payload;
  if (!index || !last || index->type != TYPE_WORD || last->type != TYPE_WORD) return;
  bool is_upward = slot_payload(b, slot + FOR_STEP)->integer > 0;
  open->counting = (CountingLoop){
      .loop = open->loop,
      .frame = b->frame,
      .variables = {index, variable && variable->inputs[0] == index->inputs[0] ? variable : NULL},
      .lowest = is_upward ? index->inputs[0] : last,
      .highest = is_upward ? last : index->inputs[0],
      .entry = open->entry,
      .last_pc = open->extent->last_pc};
  b->counting = &open->counting;
}

// Only a binary chunk can assign the index.
static void check_counting(Builder *b, const OpenLoop *open) {
  Node *const *variables = open->counting.variables;
  if (!open->counting.is_relied_on) return;
  const Node *next = variables[0]->inputs[1];
  bool is_regular =
      next->op == IR_ADD && next->inputs[0] == variables[0] &&
      ir_is_integer(next->inputs[1], open->counting.lowest == variables[0]->inputs[0] ? 1 : -1) &&
      (!variables[1] || variables[1]->inputs[1] == next);
  open->summary->counts_irregularly = !is_regular;
  b->must_retry |= !is_regular;
}

static void open_loop(Builder *b, OpenLoop *open) {
  Activation *frame = b->frame;
  AliasSet changed = open->summary->changed;
  bool runs_lua = changed & ALIAS_RUNS_LUA || b->is_plain;
  slots_drop_dead(b, b->state, open->header_pc);
  slots_release_captured(b);
  if (runs_lua) {
    slots_write(b, -1, SLOT_LIMIT);
    slots_forget_registers(b);
  }

  open->loop = ARENA_NEW(b->arena, Loop, 1);
  *open->loop = (Loop){.parent = b->loop, .header = ir_new_block(b->graph)};
  FrameState *before = runs_lua ? NULL : slots_frame_state(b, false);
  const RegisterSet *captured = &frame->analysis->captured[open->header_pc];
  open->register_count = frame->function->frame_size;
  open->registers = ARENA_NEW(b->arena, Slot, open->register_count);
  for (int index = 0; index < open->register_count; index++) {
    if (!varies(b, open, index)) continue;
    open->registers[index] =
        open_register(b, open, index, runs_lua || register_set_has(captured, index));
    *slot_at(b->state, frame->base + index) = open->registers[index];
  }

  b->state->frame_state = before;
  open->entry = path_copy(b);
  b->loop_first_id = b->graph->node_count;
  start_counting(b, open);
  b->loop = open->loop;
  b->loop_count++;
  ir_add_edge(b->graph, b->state->block, open->loop->header);
  b->state->block = open->loop->header;
  path_place_block(b, b->state->block);
  facts_forget(b, changed & ~ALIAS_RUNS_LUA, NULL);
  b->state->block->changed_aliases = 0;
  note_effect(b);
  poll(b);
  open->assumed = facts_aliases(b->state) | (runs_lua ? 0 : ALIAS_RUNS_LUA);
}

static void close_register(Builder *b, const OpenLoop *open, int index) {
  const Slot *header = &open->registers[index];
  int slot = b->frame->base + index;
  if (header->tag && header->tag->op == IR_PHI) {
    header->tag->inputs[1] = slot_tag(b, slot);
  } else if (header->tag && header->tag != slot_at(b->state, slot)->tag) {
    register_set_add(&open->summary->unstable, index);
    b->must_retry = true;
  }
  if (!header->payload) {
    slots_write(b, slot, slot + 1);
    return;
  }
  bool is_float = header->payload->type == TYPE_FLOAT;
  header->payload->inputs[1] = (is_float ? node_as_float : node_as_word)(b, slot_payload(b, slot));
}

// What may change on the way from the header to the end of `last`. Paths that leave do not count.
static AliasSet changes_on_the_way(Builder *b, const Loop *loop, Block *last) {
  AliasSet changed = 0;
  VECTOR(Block *) unvisited = {0};
  VECTOR_PUSH(b->arena, unvisited, last);
  while (unvisited.count) {
    Block *block = unvisited.items[--unvisited.count];
    if (block->visitor == loop) continue;
    block->visitor = loop;
    changed |= block->changed_aliases;
    for (int i = 0; i < block->predecessors.count && block != loop->header; i++) {
      VECTOR_PUSH(b->arena, unvisited, block->predecessors.items[i]);
    }
  }
  return changed;
}

static void close_loop(Builder *b, const OpenLoop *open) {
  Block *header = open->loop->header;
  if (walk_arrive(b, open->header_pc)) {
    for (int index = 0; index < open->register_count; index++) {
      if (varies(b, open, index)) close_register(b, open, index);
    }
    check_counting(b, open);
    AliasSet changed = changes_on_the_way(b, open->loop, b->state->block);
    b->must_retry |= (changed & open->assumed) != 0 && (changed & ~open->summary->changed) != 0;
    open->summary->changed |= changed;
    node_append(b, IR_JUMP, TYPE_NONE, 0, NULL);
    ir_add_edge(b->graph, b->state->block, header);
    path_end(b);
  } else {
    for (int i = 0; i < header->phis.count; i++) header->phis.items[i]->input_count = 1;
  }
  b->state = open->entry;
  node_append(b, IR_JUMP, TYPE_NONE, 0, NULL);
  path_end(b);
  open->loop->last = b->graph->blocks.items[b->graph->blocks.count - 1];
  b->loop = open->loop->parent;
}

static void build_repeating(Builder *b, OpenLoop *open) {
  uint32_t outer_first_id = b->loop_first_id;
  CountingLoop *outer_counting = b->counting;
  open_loop(b, open);
  int loop_count = b->loop_count;
  walk_range(b, open->header_pc, open->extent->last_pc);
  close_loop(b, open);

  LoopSummary *summary = open->summary;
  bool is_worth_peeling = b->loop_count == loop_count && !(summary->changed & ALIAS_RUNS_LUA) &&
                          b->graph->node_count - b->loop_first_id < PEELED_NODE_LIMIT;
  if (!summary->is_surveyed && is_worth_peeling && b->thrift < FULL_THRIFT) {
    // Tags that were unstable may settle in the first iteration.
    *summary = (LoopSummary){.changed = summary->changed, .is_peeled = true};
    b->must_retry = true;
  }
  summary->is_surveyed = true;
  b->loop_first_id = outer_first_id;
  b->counting = outer_counting;
}

void build_loop(Builder *b, uint32_t header) {
  if (b->loop_depth == LOOP_DEPTH_LIMIT) {
    b->node_limit = 0;  // which ends the attempt, as for any function that is too large
    return;
  }
  b->loop_depth++;
  LoopSummary **summary = &b->frame->context->loops[header];
  if (!*summary) *summary = ARENA_NEW(b->lasting, LoopSummary, 1);
  OpenLoop open = {
      .header_pc = header, .extent = b->frame->analysis->loops[header], .summary = *summary};
  uint32_t last = open.extent->last_pc;
  path_jump(b, arrival_at(b, header));

  // A path that comes in from the side, as that of every generic `for` does, gets a copy of the
  // rest of an iteration. So the loop itself has one entry.
  walk_range(b, header, last);
  if (open.summary->is_peeled && walk_arrive(b, header)) walk_range(b, header, last);
  if (walk_arrive(b, header)) {
    forbid_while_replacing_root(b);
    build_repeating(b, &open);
  }
  b->loop_depth--;
}
