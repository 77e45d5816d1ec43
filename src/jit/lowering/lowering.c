// The pass. It cuts a block at each composite node, has the node written out, and goes on with the
// rest of the block where the paths of the expansion meet. The node itself becomes the phi of their
// results, so none of its users has to change.
#include "jit/lowering/lowering.h"

#include "jit/lowering/expansion.h"
#include "model/script.h"

// A call of a Lua function goes to its entry for the same variant, which another thread stores with
// release once the code is written.
static void load_entry(Expansion *x, IrOp lowered) {
  Node *call = x->node, **info = &call->inputs[call->input_count - 1];
  Address entry = MEMBER(*info, FunctionInfo, tiering.entries[0]);
  entry.offset += (int32_t)x->graph->variant * entry.width;
  *info = put_load_acquire(x, entry);
  (*info)->use_count++;
  call->op = lowered;
  ir_append(x->block, call);
}

// reader_stop(). The release keeps the loads from shared tables that came before from being made
// after a writer has gone ahead. Whatever makes the call starts reading again.
static void stop_reading(Expansion *x) {
  // ThreadSanitizer would not see this store, so there a helper or the routine has C make it.
#ifdef __SANITIZE_THREAD__
  if (x->node->op == IR_CALL_FOREIGN)
    PUT_HELPER(x, STOP_READING, put_isolate_field(x, ISOLATE_SELF));
#else
  put_store_release(x, ISOLATE_MEMBER(x, IS_READING, is_reading), put_word(x, false));
#endif
  ir_append(x->block, x->node);
}

// Has an expansion made, and goes on from where its paths meet.
static void write_out(Expansion *x, void (*expand)(Expansion *)) {
  x->done.count = 0;
  expand(x);
  if (x->node->type == TYPE_NONE) {
    flow_resume(x, &x->done);
  } else {
    flow_resume_as(x, &x->done, x->node);
  }
}

static bool needs_lowering(const Node *node) {
  return ir_properties(node) & (IR_COMPOSITE | IR_STOPS_READING);
}

static void lower_node(Expansion *x) {
  switch (x->node->op) {
    case IR_ALLOCATE: return write_out(x, expand_allocate);
    case IR_STAND_IN: return write_out(x, expand_stand_in);
    case IR_BARRIER: return write_out(x, expand_barrier);
    case IR_CHARGE: return write_out(x, expand_charge);
    case IR_COUNT: return write_out(x, expand_count);
    case IR_SAMPLE: return write_out(x, expand_sample);
    case IR_FIND_SLOT: return write_out(x, expand_find_slot);
    case IR_FIND_KEY: return write_out(x, expand_find_key);
    case IR_LOOKUP: return write_out(x, expand_lookup);
    case IR_NEXT: return write_out(x, expand_next);
    case IR_MOVE_VALUES: return write_out(x, expand_move_values);
    case IR_FILL_NIL:
      return write_out(x, x->node->inputs[0]->op == IR_ENTER ? expand_entry : expand_fill_nil);
    case IR_CALL_CLOSURE: return load_entry(x, IR_CALL_ENTRY);
    case IR_TAIL_CALL: return load_entry(x, IR_JUMP_TO_ENTRY);
    default: assert(ir_properties(x->node) & IR_STOPS_READING); return stop_reading(x);
  }
}

// `block` has been cut into pieces, and its edges now leave from the last of them.
static void hand_over(const Block *block, Block *const successors[static 2], Block *last_piece) {
  for (int i = 0; i < 2 && successors[i]; i++) {
    Block *successor = last_piece->successors[i] = successors[i];
    successor->predecessors.items[ir_predecessor_index(successor, block)] = last_piece;
  }
  for (Loop *loop = block->loop; loop && loop->last == block; loop = loop->parent) {
    loop->last = last_piece;
  }
}

static void lower_block(Expansion *x, Block *block) {
  x->loop = block->loop;
  flow_enter(x, block);
  Node *node = block->first, *previous = NULL;
  for (; node && !needs_lowering(node); node = node->next) previous = node;
  if (!node) return;

  // The block is cut off before that node, and the others are appended again one by one.
  Block *successors[] = {block->successors[0], block->successors[1]};
  block->successors[0] = block->successors[1] = NULL;
  block->last = previous;
  for (; node; node = x->rest) {
    x->node = node;
    x->rest = node->next;
    node->next = NULL;
    if (needs_lowering(node)) {
      lower_node(x);
    } else {
      ir_append(x->block, node);
    }
  }
  hand_over(block, successors, x->block);
}

void lower_graph(Graph *graph) {
  Block **blocks = graph->blocks.items;
  int block_count = graph->blocks.count;
  memset(&graph->blocks, 0, sizeof graph->blocks);
  Expansion x = {graph};
  for (int i = 0; i < block_count; i++) lower_block(&x, blocks[i]);
}
