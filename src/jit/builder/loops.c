// Opens a loop's header, has the walk build its body, and closes its back edge. Throughout this
// file the context is that of the header.
#include "jit/builder/loops.h"

#include "jit/builder/bounds.h"
#include "jit/builder/carried_facts.h"
#include "jit/builder/countdown.h"
#include "jit/builder/forecasts.h"
#include "jit/builder/operands.h"
#include "jit/builder/retries.h"
#include "jit/builder/walk.h"

// Each level takes C stack. Only `goto` can nest loops more deeply than the parser allows.
enum { LOOP_DEPTH_LIMIT = 200 };

// A register that enters a loop with a new object.
typedef struct CarriedRegister {
  int index;
  CarriedFacts facts;
} CarriedRegister;

// A loop whose body is being built.
typedef struct OpenLoop {
  const LoopExtent *extent;
  LoopSummary *summary;
  Loop *loop;
  AliasSet assumed;  // what the header took to stay the same
  int register_count;
  Slot *registers;  // at the header
  Node **earlier;   // the payloads of the `doubted` registers before the peeled iteration, or NULL
  VECTOR(CarriedRegister) carried;
  State *entry;  // its block gets its jump when the loop is closed
  CountingLoop counting;
} OpenLoop;

// Whether a register carries a value from one iteration to the next.
static bool varies(const Context *c, const OpenLoop *open, int index) {
  return register_set_has(&open->extent->assigned, index) &&
         register_set_has(&c->frame->analysis->live[c->pc], index);
}

static Node *new_phi(const Context *c, Block *header, Node *entering) {
  Node *phi = ir_new_node(c->builder->graph, IR_PHI, entering->type, 2);
  phi->inputs[0] = entering;
  phi->inputs[1] = phi;
  VECTOR_PUSH(c->builder->arena, header->phis, phi);
  return phi;
}

// Makes the header's slot for a register that the loop assigns. The payload is a phi, and so is the
// tag unless it is assumed to stay as it enters. A register that `stays_in_memory` has no phis.
static Slot open_register(const Context *c, const OpenLoop *open, int index, bool stays_in_memory) {
  int slot = c->frame->base + index;
  Node *tag = slot_known(c->builder->state, slot)->tag;
  bool is_stable = tag && ir_is_constant(tag) && !register_set_has(&open->summary->unstable, index);
  if (stays_in_memory) return (Slot){.tag = is_stable ? tag : NULL};

  Block *header = open->loop->header;
  if (!is_stable) tag = new_phi(c, header, slot_tag(c, slot));
  Node *payload = slot_payload(c, slot);
  payload = ir_is_integer(tag, TAG_FLOAT) ? node_as_float(c, payload) : node_as_word(c, payload);
  return (Slot){tag, new_phi(c, header, payload), true, true, false};
}

static void carry_register(const Context *c, OpenLoop *open, int index) {
  const Slot *slot = &open->registers[index];
  if (!slot->payload || !ir_is_constant(slot->tag)) return;
  if (register_set_has(&open->summary->uncarried, index)) return;
  Node *earlier = open->earlier ? open->earlier[index] : NULL;
  CarriedFacts facts = carry_facts_into_loop(c, open->loop->header, slot->payload, earlier);
  if (facts.phi) VECTOR_PUSH(c->builder->arena, open->carried, {index, facts});
}

// Checks for interrupts. The collector may run there and read every slot up to the last live one,
// so the frame state gives nil for the dead slots among those, which must keep nothing alive.
static void poll(const Context *c) {
  const RegisterSet *live = &c->frame->analysis->live[c->pc];
  for (int index = 0; index < register_set_end(live); index++) {
    if (register_set_has(live, index)) continue;
    Slot *slot = slot_at(c->builder->state, c->frame->base + index);
    *slot = (Slot){node_word(c, TAG_NIL), node_undefined(c), true, false, false};
  }
  Node *node = node_append(c, IR_POLL, TYPE_NONE, 0, NULL);
  node->reason = EXIT_INTERRUPT;
  node->frame_state = slots_frame_state(c, true);
  c->builder->state->owes_poll = false;
  slots_drop_dead(c, c->builder->state);
}

// The first register of the integer `for` that the loop is, if it counts by one and may have its
// bounds checks hoisted; or else -1. `end` is the loop's last instruction.
static int counted_register(const Context *c, const OpenLoop *open, const Context *end) {
  int first = operand_index(end->instruction.a);
  if (end->instruction.opcode != OP_FOR_LOOP || open->extent->jump_count != 1 ||
      jump_target(c->frame->function->code, end->pc) != c->pc ||
      open->summary->counts_irregularly || !allows(end, MAY_GUARD)) {
    return -1;
  }
  const Slot *step = slot_at(c->builder->state, c->frame->base + first + NUMERIC_FOR_STEP);
  bool is_unit = ir_is_integer(step->payload, 1) || ir_is_integer(step->payload, -1);
  bool is_steady =
      !varies(c, open, first + NUMERIC_FOR_LIMIT) && !varies(c, open, first + NUMERIC_FOR_STEP);
  return ir_is_integer(step->tag, TAG_INTEGER) && is_unit && is_steady ? first : -1;
}

// Describes the loop for bounds.c, or returns NULL if its checks cannot be hoisted.
static CountingLoop *start_counting(const Context *c, OpenLoop *open) {
  Context end = context_at(c, open->extent->last_pc);
  int first = counted_register(c, open, &end), slot = c->frame->base + first;
  if (first < 0) return NULL;
  Node *index = open->registers[first + NUMERIC_FOR_INDEX].payload;
  Node *variable = open->registers[first + NUMERIC_FOR_VARIABLE].payload;
  Node *last = slot_at(c->builder->state, slot + NUMERIC_FOR_LIMIT)->payload;
  if (!index || !last || index->type != TYPE_WORD || last->type != TYPE_WORD) return NULL;
  bool is_upward = slot_payload(c, slot + NUMERIC_FOR_STEP)->integer > 0;
  open->counting = (CountingLoop){
      .end = end,
      .variables = {index, variable && variable->inputs[0] == index->inputs[0] ? variable : NULL},
      .lowest = is_upward ? index->inputs[0] : last,
      .highest = is_upward ? last : index->inputs[0],
      .entry = open->entry,
      .has_risen = is_upward && open->summary->is_peeled};
  return &open->counting;
}

// Checks that the index has moved by one and no more, if hoisted bounds checks rely on that.
static void check_counting(const Context *c, const OpenLoop *open) {
  Node *const *variables = open->counting.variables;
  if (!open->counting.is_relied_on) return;
  const Node *next = variables[0]->inputs[1];
  bool is_regular =
      next->op == IR_ADD && next->inputs[0] == variables[0] &&
      ir_is_integer(next->inputs[1], open->counting.lowest == variables[0]->inputs[0] ? 1 : -1) &&
      (!variables[1] || variables[1]->inputs[1] == next);
  if (!is_regular) learn_irregular_count(c, open->summary);
}

// Makes the header, and leaves the current path in it with just the facts that the summary says the
// body does not change. If the body runs Lua code, nothing can stay in a machine register.
static void open_loop(const Context *c, OpenLoop *open) {
  const Activation *frame = c->frame;
  AliasSet changed = open->summary->expects_calls ? ALIAS_EVERYTHING : open->summary->changed;
  bool runs_lua = changed & ALIAS_RUNS_LUA || !allows(c, MAY_KEEP_VALUES);
  countdown_settle(c);
  slots_drop_dead(c, c->builder->state);
  slots_release_captured(c);
  if (runs_lua) {
    slots_write(c, -1, SLOT_LIMIT);
    slots_forget_registers(c);
  }

  open->loop = ARENA_NEW(c->builder->arena, Loop, 1);
  *open->loop =
      (Loop){.parent = c->builder->innermost.loop, .header = ir_new_block(c->builder->graph)};
  FrameState *before = runs_lua ? NULL : slots_frame_state(c, false);
  const RegisterSet *captured = &frame->analysis->captured[c->pc];
  open->register_count = frame->function->frame_size;
  open->registers = ARENA_NEW(c->builder->arena, Slot, open->register_count);
  for (int index = 0; index < open->register_count; index++) {
    if (!varies(c, open, index)) continue;
    open->registers[index] =
        open_register(c, open, index, runs_lua || register_set_has(captured, index));
    *slot_at(c->builder->state, frame->base + index) = open->registers[index];
  }

  c->builder->state->frame_state = before;
  c->builder->state->is_committed = false;
  for (int index = 0; index < open->register_count; index++) carry_register(c, open, index);
  open->entry = path_copy(c);
  uint32_t first_id = c->builder->graph->node_count;
  c->builder->innermost = (LoopScope){.loop = open->loop,
                                      .first_id = first_id,
                                      .iteration_first_id = first_id,
                                      .counting = start_counting(c, open)};
  c->builder->loop_count++;
  ir_add_edge(c->builder->graph, c->builder->state->block, open->loop->header);
  c->builder->state->block = open->loop->header;
  path_place_block(c, c->builder->state->block);
  facts_forget(c, changed & ~ALIAS_RUNS_LUA, NULL);
  // That was what earlier attempts found, and not a change that the header makes.
  open->loop->header->changed = 0;
  c->builder->state->frame_state = NULL;
  for (int i = 0; i < open->carried.count; i++)
    carried_facts_assume(c, &open->carried.items[i].facts);
  poll(c);
  open->assumed = facts_aliases(c->builder->state) | (runs_lua ? 0 : ALIAS_RUNS_LUA);
}

// Gives the register's phis their operands from the back edge, and checks what the header assumed.
static void close_register(const Context *c, const OpenLoop *open, int index) {
  const Slot *header = &open->registers[index];
  int slot = c->frame->base + index;
  if (header->tag && header->tag->op == IR_PHI) {
    header->tag->inputs[1] = slot_tag(c, slot);
  } else if (header->tag && header->tag != slot_known(c->builder->state, slot)->tag) {
    learn_unstable_tag(c, open->summary, index);
  }
  if (!header->payload) {
    slots_write(c, slot, slot + 1);
    return;
  }
  bool is_float = header->payload->type == TYPE_FLOAT;
  header->payload->inputs[1] = (is_float ? node_as_float : node_as_word)(c, slot_payload(c, slot));
}

// What may change on the way from the start of `first` to the end of `last`. Paths that leave do
// not count. `first` must not have been the start of such a search before.
static AliasSet changes_on_the_way(const Context *c, const Block *first, Block *last) {
  AliasSet changed = 0;
  VECTOR(Block *) unvisited = {0};
  VECTOR_PUSH(c->builder->arena, unvisited, last);
  while (unvisited.count) {
    Block *block = unvisited.items[--unvisited.count];
    const Block **visitor = &c->builder->block_visitors.items[block->index];
    if (*visitor == first) continue;
    *visitor = first;
    changed |= block->changed;
    for (int i = 0; i < block->predecessors.count && block != first; i++) {
      VECTOR_PUSH(c->builder->arena, unvisited, block->predecessors.items[i]);
    }
  }
  return changed;
}

static void close_loop(const Context *c, const OpenLoop *open) {
  Block *header = open->loop->header;
  if (walk_arrive(c)) {
    countdown_settle(c);
    for (int index = 0; index < open->register_count; index++) {
      if (varies(c, open, index)) close_register(c, open, index);
    }
    for (int i = 0; i < open->carried.count; i++) {
      const CarriedRegister *carried = &open->carried.items[i];
      Likeness likeness = carried_facts_close(c, &carried->facts);
      if (likeness == OBJECTS_ALIKE) continue;
      bool may_guard = allows(c, MAY_GUARD) && !has_seen(c, SEEN_FAILURE);
      learn_unlike_objects(c, open->summary, carried->index,
                           likeness == OBJECTS_PERHAPS_ALIKE && may_guard);
    }
    check_counting(c, open);
    AliasSet changed = changes_on_the_way(c, header, c->builder->state->block);
    if (open->summary->expects_calls) {
      learn_whether_it_calls(c, open->summary, changed & ALIAS_RUNS_LUA);
    }
    learn_changed_memory(c, open->summary, changed, open->assumed);
    node_append(c, IR_JUMP, TYPE_NONE, 0, NULL);
    ir_add_edge(c->builder->graph, c->builder->state->block, header);
    path_end(c);
  } else {
    // No path comes round again, so the header has only its entry.
    for (int i = 0; i < header->phis.count; i++) header->phis.items[i]->input_count = 1;
  }
  // The block before the loop was kept open for hoisted bounds checks, and can now be ended.
  path_switch(c, open->entry);
  node_append(c, IR_JUMP, TYPE_NONE, 0, NULL);
  path_end(c);
  open->loop->last = c->builder->graph->blocks.items[c->builder->graph->blocks.count - 1];
}

// An object that the loop has done without may be wanted on the paths that have left it.
static void renew_after_loop(const Context *c, const OpenLoop *open) {
  for (uint32_t pc = open->extent->last_pc + 1; pc < c->frame->function->length; pc++) {
    const Context after = context_at(c, pc);
    for (State *path = arrival_at(c, pc)->paths; path; path = path->next) {
      State *current = path_switch(c, path);
      slots_drop_dead(&after, path);
      for (int i = 0; i < open->carried.count; i++) {
        renew_carried_object(&after, c->frame->base + open->carried.items[i].index);
      }
      path_switch(c, current);
    }
  }
}

// Builds the part that repeats: the header, one copy of the body, and the back edge.
static void build_repeating(const Context *c, OpenLoop *open) {
  Builder *builder = c->builder;
  LoopScope outer = builder->innermost;
  open_loop(c, open);
  int loop_count = builder->loop_count;
  walk_range(c, open->extent->last_pc);
  close_loop(c, open);
  if (open->carried.count) renew_after_loop(c, open);

  bool is_innermost = builder->loop_count == loop_count;
  bool is_small = builder->graph->node_count - builder->innermost.first_id < PEELED_NODE_LIMIT;
  bool calls_nothing = !(open->summary->changed & ALIAS_RUNS_LUA);
  bool repeats = open->loop->header->predecessors.count > 1;
  learn_whether_to_peel(
      c, open->summary,
      is_innermost && is_small && calls_nothing && repeats && allows(c, MAY_PEEL));
  builder->innermost = outer;
}

// What the first iteration changes, the others probably do too, so the header need not guess.
static void build_first_iteration(const Context *c, OpenLoop *open) {
  Builder *builder = c->builder;
  const RegisterSet *doubted = &open->summary->doubted;
  for (int index = 0; index < register_set_end(doubted); index++) {
    if (!open->earlier)
      open->earlier = ARENA_NEW(builder->arena, Node *, c->frame->function->frame_size);
    if (register_set_has(doubted, index))
      open->earlier[index] = slot_payload(c, c->frame->base + index);
  }
  path_start_block(c);
  const Block *first = builder->state->block;
  LoopScope outer = builder->innermost;
  builder->innermost.is_peeling = true;
  builder->innermost.iteration_first_id = builder->graph->node_count;
  walk_range(c, open->extent->last_pc);
  builder->innermost = outer;
  if (walk_arrive(c)) open->summary->changed |= changes_on_the_way(c, first, builder->state->block);
}

void build_loop(const Context *header) {
  Builder *builder = header->builder;
  if (builder->loop_depth == LOOP_DEPTH_LIMIT) {
    builder->node_limit = 0;  // which ends the attempt, as for any function that is too large
    return;
  }
  builder->loop_depth++;
  LoopSummary **summary = &header->frame->tree->loops[header->pc];
  if (!*summary) {
    *summary = ARENA_NEW(builder->lasting, LoopSummary, 1);
    **summary = forecast_loop(header);
  }
  OpenLoop open = {.extent = header->frame->analysis->loops[header->pc], .summary = *summary};
  path_jump(header, arrival_at(header, header->pc));

  // A path that comes in from the side, as that of every generic `for` does, gets a copy of the
  // rest of an iteration. So the loop itself has one entry.
  walk_range(header, open.extent->last_pc);
  if (open.summary->is_peeled && walk_arrive(header)) build_first_iteration(header, &open);
  if (walk_arrive(header)) {
    learn_that_code_may_collect(header);  // in its poll
    build_repeating(header, &open);
  }
  builder->loop_depth--;
}
