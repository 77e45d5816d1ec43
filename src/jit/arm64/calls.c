// The nodes that enter, call and leave functions.
//
// C is called by the AAPCS64 convention. Lua functions have one of their own, which uses no C
// stack: the caller stores a link in the callee's frame, points FRAME_BASE at that frame, puts the
// number of arguments in COUNT and its doubts in DOUBTS, and jumps. The callee jumps back to the
// link's *site* with FRAME_BASE as it found it and the count of results in COUNT. No allocated
// register survives.
#include "jit/arm64/instructions.h"
#include "jit/doubts.h"

// ---- Helpers and typed functions ----

enum { ARGUMENT_REGISTER_COUNT = 8 };  // of each kind

static void place_arguments(const Node *node, int count, Move *moves) {
  int words = 0, floats = 0;
  for (int i = 0; i < count; i++) {
    int which = node->inputs[i]->type == TYPE_FLOAT ? D0 + floats++ : X0 + words++;
    moves[i] = (Move){{NULL, (Place)which}, input_of(node, i)};
  }
  assert(words <= ARGUMENT_REGISTER_COUNT && floats <= ARGUMENT_REGISTER_COUNT);
}

// Returns the register of the result. A Value comes back as a payload in X0 and a tag in X1.
static Register call_helper(Emitter *e, const Node *node) {
  Move moves[2 * ARGUMENT_REGISTER_COUNT];
  place_arguments(node, (int)node->input_count, moves);
  emit_parallel_moves(e, moves, (int)node->input_count);
  arm64_call_symbol(e->a, helper_symbol((Helper)node->helper));
  HelperResult result = helper_result((Helper)node->helper);
  if (result == RESULT_BYTE) arm64_immediate(e->a, ARM64_AND, X0, X0, UINT8_MAX);
  if (result == RESULT_VALUE) arm64_access(e->a, ARM64_STORE_BYTE, X1, helper_tag());
  return result == RESULT_FLOAT ? D0 : X0;
}

// In a cold block the call keeps every register; see registers_lost_at(). The result waits in a
// scratch register while the others are restored.
static void helper(Emitter *e, const Node *node) {
  if (!e->block->is_cold) return take_result(e, node, call_helper(e, node));
  bool has_floats = node->allocation->has_live_floats;
  arm64_call_symbol(e->a, routine_symbol(has_floats ? ROUTINE_SAVE_ALL : ROUTINE_SAVE_WORDS));
  Register result = call_helper(e, node), waiting = result == X0 ? OTHER_SCRATCH : FLOAT_SCRATCH;
  if (node->type != TYPE_NONE) arm64_move(e->a, waiting, result);
  arm64_call_symbol(e->a, routine_symbol(has_floats ? ROUTINE_RESTORE_ALL : ROUTINE_RESTORE_WORDS));
  take_result(e, node, waiting);
}

static void call_typed(Emitter *e, const Node *node) {
  Move moves[SIGNATURE_WORD_LIMIT + SIGNATURE_PARAMETER_LIMIT + 1];
  int count = (int)node->input_count - 1;
  place_arguments(node, count, moves);
  moves[count] = (Move){{NULL, X8}, input_of(node, count)};
  emit_parallel_moves(e, moves, count + 1);
  arm64_call_register(e->a, X8);
  take_result(e, node, node->type == TYPE_FLOAT ? D0 : X0);
}

// The protocol of vm/jit/foreign_calls.h. Varargs are passed like any others.
static void call_foreign(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  ExitStub *stub = emitter_add_exit(e, node);
  Move moves[PLAN_OPERAND_LIMIT];
  int count = (int)node->input_count - 1;
  place_arguments(node, count, moves);
  moves[count] = (Move){{NULL, X8}, input_of(node, count)};
  emit_parallel_moves(e, moves, count + 1);
  load_constant(e, SCRATCH, (uint64_t)a->output->exits.count);
  arm64_access(a, ARM64_STORE_32, SCRATCH, isolate_field(ISOLATE_FOREIGN_EXIT));
  arm64_immediate(a, ARM64_ADD, SCRATCH, SP, 0);
  arm64_access(a, ARM64_STORE, SCRATCH, isolate_field(ISOLATE_FOREIGN_WORDS));
  arm64_call_register(a, X8);
  load_constant(e, SCRATCH, true);
  arm64_access(a, ARM64_STORE_BYTE, SCRATCH, isolate_field(ISOLATE_IS_READING));
  arm64_access(a, ARM64_STORE_32, ZERO, isolate_field(ISOLATE_FOREIGN_EXIT));
  arm64_access(a, ARM64_LOAD_32, SCRATCH, isolate_field(ISOLATE_INTERRUPTS));
  load_constant(e, OTHER_SCRATCH, INTERRUPTS_AFTER_FOREIGN_CALL);
  arm64(a, ARM64_AND_WITH_FLAGS, ZERO, SCRATCH, OTHER_SCRATCH);
  arm64_branch(a, ON_NOT_EQUAL, &stub->start);
  take_result(e, node, node->type == TYPE_FLOAT ? D0 : X0);
}

// ---- Leaving on a condition ----

static void jump_to_routine(Emitter *e, SlowPath *slow_path) {
  arm64_jump_symbol(e->a, routine_symbol((Routine)slow_path->field));
}

// A conditional branch may not reach a routine's veneer, so it goes to a jump at this label.
static Label *way_to(Emitter *e, Routine routine) {
  SlowPath *slow_path = emitter_add_slow_path(e, NULL, jump_to_routine);
  slow_path->field = routine;
  slow_path->never_resumes = true;
  return &slow_path->start;
}

// ---- Entry ----

static void grow_stack(Emitter *e, SlowPath *slow_path) {
  const Graph *graph = e->graph;
  bool is_loop = graph->loop_pc != CODE_WHOLE_FUNCTION;
  load_constant(e, X1,
                (uint64_t)(graph->slot_extent + (graph->is_vararg ? graph->frame_size + 1 : 0)));
  arm64_call_symbol(e->a, routine_symbol(ROUTINE_GROW_STACK));
  load_constant(e, DOUBTS, ALL_DOUBTS);
  arm64_branch(e->a, ON_NOT_EQUAL, &slow_path->resume);
  // The interpreter needs less, and reports the overflow if there is one.
  load_constant(e, X0, (uint64_t)(int64_t)(is_loop ? STEP_INTERPRET : STEP_CALL_INTERPRETED));
  arm64_jump_symbol(e->a, routine_symbol(ROUTINE_LEAVE));
}

// Checks that the Lua stack has room for the frame, and for all that is inlined into it.
static void enter(Emitter *e, const Node *node) {
  const Graph *graph = e->graph;
  SlowPath *slow_path = emitter_add_slow_path(e, node, grow_stack);
  slow_path->never_resumes = true;
  if (graph->is_vararg) {
    // The frame will lie above the arguments.
    arm64_shifted(e->a, ARM64_ADD, SCRATCH, FRAME_BASE, COUNT, SHIFT_LEFT, SLOT_SHIFT);
    add_offset(e, SCRATCH, SCRATCH, (graph->slot_extent + graph->frame_size + 1) << SLOT_SHIFT);
  } else {
    add_offset(e, SCRATCH, FRAME_BASE, graph->slot_extent << SLOT_SHIFT);
  }
  arm64_access(e->a, ARM64_LOAD, THIRD_SCRATCH, FIELD(THREAD, lua_State, stack_limit));
  arm64(e->a, ARM64_SUBTRACT_WITH_FLAGS, ZERO, SCRATCH, THIRD_SCRATCH);
  arm64_branch(e->a, ON_ABOVE, &slow_path->start);
  arm64_bind(e->a, &slow_path->resume);
  // A function that calls none ends soon, or polls in its loops.
  if (graph->calls_lua && graph->loop_pc == CODE_WHOLE_FUNCTION) {
    arm64_emit_poll(e, true, way_to(e, ROUTINE_LEAVE_TO_CALL));
  }
  take_result(e, node, COUNT);
}

// ---- Calls that may run Lua ----

static void move_base(Emitter *e, int32_t offset) { add_offset(e, FRAME_BASE, FRAME_BASE, offset); }

// A site is an offset in the code space. This loads `bits` with one added, shifted left by `shift`:
// the linker adds the code's own offset to the literal, and place_site() the rest. Returns the
// literal's index.
static uint32_t load_with_site(Emitter *e, Register which, uint64_t bits, uint32_t shift) {
  load_literal(e, which, emitter_add_literal(e, bits, (Symbol){SYMBOL_CODE_OFFSET, shift}));
  return (uint32_t)e->literals.count - 1;
}

// Makes the next instruction the site. A marker before it carries the pc and the variant, so that
// neither a stack trace nor a return needs a table of sites.
static void place_site(Emitter *e, const Node *node, uint32_t literal_index) {
  arm64_marker(e->a, node->pc, e->graph->variant);
  Literal *literal = e->literals.items[literal_index];
  literal->bits += (uint64_t)arm64_position(e->a) << literal->symbol.index;
  if (!literal->label.is_bound) return;
  memcpy(e->a->output->bytes.items + literal->label.position, &literal->bits, sizeof literal->bits);
}

// Jumps to a function's entry. The node's last operands are the count, the doubts and the entry.
static void jump_to_entry(Emitter *e, const Node *node) {
  int last = (int)node->input_count - 1;
  arm64(e->a, ARM64_ADD, SCRATCH, CODE_SPACE, register_of(e, input_of(node, last), SCRATCH));
  load_into(e, DOUBTS, input_of(node, last - 1));
  load_into(e, COUNT, input_of(node, last - 2));
  arm64_jump_register(e->a, SCRATCH);
}

static void call(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  Located count = input_of(node, 0), callee = input_of(node, 1);
  uint32_t literal_index = load_with_site(e, SCRATCH, (uint64_t)node->link, LINK_SITE_SHIFT);
  if (node->op == IR_CALL_OTHER) apply(e, ARM64_OR, SCRATCH, SCRATCH, callee);
  move_base(e, node->frame_offset);
  arm64_access(a, ARM64_STORE, SCRATCH, at(FRAME_BASE, LINK_OFFSET));
  Label site = {0};
  if (node->op == IR_CALL_ENTRY) {
    jump_to_entry(e, node);
  } else if (e->graph->variant == VARIANT_ANNOUNCING) {
    // The driver tells the hook of a C function's call and of its return.
    load_into(e, COUNT, count);
    arm64_jump_symbol(a, routine_symbol(ROUTINE_LEAVE_TO_CALL));
  } else {
    if (node->op == IR_CALL_C) load_into(e, OTHER_SCRATCH, callee);
    load_into(e, COUNT, count);
    arm64_call_symbol(a,
                      routine_symbol(node->op == IR_CALL_C ? ROUTINE_CALL_C : ROUTINE_CALL_OTHER));
    arm64_branch(a, ON_NO_SIGN, &site);
    arm64_jump_symbol(a, routine_symbol(ROUTINE_LEAVE));
  }
  // This is never run. It only tells return_site_stub() where the stub is.
  if (node->link & LINK_INCOMPLETE) arm64_jump(a, &e->unwritten->start);
  place_site(e, node, literal_index);
  arm64_bind(a, &site);
  move_base(e, -node->frame_offset);
  take_result(e, node, COUNT);
}

// Where a metamethod returns to, so that the VM can finish the instruction with its result.
static void resume_operation(Emitter *e, SlowPath *slow_path) {
  place_site(e, slow_path->node, slow_path->field);
  arm64_call_symbol(e->a, routine_symbol(ROUTINE_RESUME_OPERATION));
}

// The routine takes the pc in X2, and in X1 the site for a metamethod to return to.
static void operate(Emitter *e, const Node *node) {
  SlowPath *slow_path = emitter_add_slow_path(e, node, resume_operation);
  move_base(e, node->frame_offset);
  load_constant(e, X2, node->pc);
  slow_path->field = load_with_site(e, X1, 0, 0);
  arm64_call_symbol(e->a, routine_symbol(ROUTINE_OPERATE));
  arm64_bind(e->a, &slow_path->resume);
  arm64_immediate(e->a, ARM64_SUBTRACT_WITH_FLAGS, ZERO, X0, OPERATION_CALL);
  arm64_branch(e->a, ON_EQUAL, way_to(e, ROUTINE_CALL_METAMETHOD));
  move_base(e, -node->frame_offset);
  take_result(e, node, X0);
}

// The routine takes the pc in X2, and the event in X1.
static void announce(Emitter *e, const Node *node) {
  load_constant(e, X2, node->pc);
  load_constant(e, X1, (uint64_t)node->event);
  arm64_call_symbol(e->a, routine_symbol(ROUTINE_ANNOUNCE));
}

// ---- Leaving ----

static void find_site(Emitter *e, Register link) {
  arm64_shifted(e->a, ARM64_ADD, SCRATCH, CODE_SPACE, link, SHIFT_RIGHT, LINK_SITE_SHIFT);
}

// Plain code may return to machine code of any variant: its thread has no hook to serve, and any
// code can do that.
static void return_to_any_variant(Emitter *e, Register link) {
  find_site(e, link);
  arm64_skip_unless_bit(e->a, link, __builtin_ctz(LINK_MACHINE), 1);
  arm64_jump_register(e->a, SCRATCH);
  arm64_jump_symbol(e->a, routine_symbol(ROUTINE_LEAVE_TO_RETURN));
}

static void return_to_own_variant(Emitter *e, Register link) {
  Assembler *a = e->a;
  Label *through_driver = way_to(e, ROUTINE_LEAVE_TO_RETURN);
  arm64_immediate(a, ARM64_AND_WITH_FLAGS, ZERO, link, LINK_MACHINE);
  arm64_branch(a, ON_EQUAL, through_driver);
  find_site(e, link);
  arm64_access(a, ARM64_LOAD_32, OTHER_SCRATCH, at(SCRATCH, -INSTRUCTION_BYTES));
  arm64_extract(a, OTHER_SCRATCH, OTHER_SCRATCH, MARKER_VARIANT_SHIFT, MARKER_VARIANT_BITS);
  arm64_immediate(a, ARM64_SUBTRACT_WITH_FLAGS, ZERO, OTHER_SCRATCH, e->graph->variant);
  arm64_branch(a, ON_NOT_EQUAL, through_driver);
  arm64_jump_register(a, SCRATCH);
}

// A caller that is not machine code of a suitable variant is reached through the driver.
static void return_to_caller(Emitter *e, const Node *node) {
  Located given = input_of(node, 2);
  Register link = given.place >= 0 && given.place != COUNT ? (Register)given.place : OTHER_SCRATCH;
  load_into(e, link, given);
  load_into(e, FRAME_BASE, input_of(node, 0));
  load_into(e, COUNT, input_of(node, 1));
  (e->graph->variant == VARIANT_PLAIN ? return_to_any_variant : return_to_own_variant)(e, link);
}

void arm64_emit_transfer(Emitter *e, const Node *node) {
  switch (node->op) {
    case IR_HELPER: return helper(e, node);
    case IR_CALL_TYPED: return call_typed(e, node);
    case IR_CALL_FOREIGN: return call_foreign(e, node);
    case IR_HELPER_TAG: return arm64_access(e->a, ARM64_LOAD_BYTE, result_of(node), helper_tag());
    case IR_ENTER: return enter(e, node);
    case IR_DOUBTS: return take_result(e, node, DOUBTS);
    case IR_SET_BASE: return load_into(e, FRAME_BASE, input_of(node, 0));
    case IR_OPERATE: return operate(e, node);
    case IR_ANNOUNCE: return announce(e, node);
    case IR_RETURN: return return_to_caller(e, node);
    case IR_JUMP_TO_ENTRY:
      load_into(e, FRAME_BASE, input_of(node, 0));
      return jump_to_entry(e, node);
    case IR_CALL_ENTRY:
    case IR_CALL_C:
    case IR_CALL_OTHER: return call(e, node);
    default: assert(!"this target has no instructions for an operation");
  }
}
