// The nodes that enter, call and leave functions.
//
// C is called by the System V convention. Lua functions have one of their own, which uses no C
// stack: the caller stores a link in the callee's frame, points FRAME_BASE at that frame, puts the
// number of arguments in COUNT and its doubts in DOUBTS, and jumps. The callee jumps back to the
// link's *site* with FRAME_BASE as it found it and the count of results in COUNT. No other register
// survives.
#include "jit/doubts.h"
#include "jit/x64/instructions.h"

// ---- Helpers and typed functions ----

static const Register word_arguments[] = {RDI, RSI, RDX, RCX, R8, R9};

static void place_arguments(const Node *node, int count, Move *moves) {
  int words = 0, floats = 0;
  for (int i = 0; i < count; i++) {
    Register which =
        node->inputs[i]->type == TYPE_FLOAT ? (Register)(XMM0 + floats++) : word_arguments[words++];
    moves[i] = (Move){{NULL, (Place)which}, input_of(node, i)};
  }
}

// Returns the register of the result. A Value comes back as a payload in RAX and a tag in RDX.
static Register call_helper(Emitter *e, const Node *node) {
  Move moves[COUNT_OF(word_arguments)];
  place_arguments(node, (int)node->input_count, moves);
  emit_parallel_moves(e, moves, (int)node->input_count);
  x64_call_symbol(e->a, helper_symbol((Helper)node->helper));
  HelperResult result = helper_result((Helper)node->helper);
  if (result == RESULT_BYTE) x64(e->a, X64_LOAD_BYTE, RAX, in_register(RAX));
  if (result == RESULT_VALUE) x64_sized(e->a, X64_STORE, 1, RDX, helper_tag());
  return result == RESULT_FLOAT ? XMM0 : RAX;
}

// In a cold block the call keeps every register; see registers_lost_at(). The result waits in a
// scratch register while the others are restored.
static void helper(Emitter *e, const Node *node) {
  if (!e->block->is_cold) return take_result(e, node, call_helper(e, node));
  bool has_floats = node->allocation->has_live_floats;
  x64_call_symbol(e->a, routine_symbol(has_floats ? ROUTINE_SAVE_ALL : ROUTINE_SAVE_WORDS));
  Register result = call_helper(e, node), waiting = result == RAX ? SCRATCH : FLOAT_SCRATCH;
  if (node->type != TYPE_NONE) x64_move(e->a, in_register(waiting), in_register(result));
  x64_call_symbol(e->a, routine_symbol(has_floats ? ROUTINE_RESTORE_ALL : ROUTINE_RESTORE_WORDS));
  take_result(e, node, waiting);
}

static void call_typed(Emitter *e, const Node *node) {
  Move moves[SIGNATURE_WORD_LIMIT + SIGNATURE_PARAMETER_LIMIT + 1];
  int count = (int)node->input_count - 1;
  place_arguments(node, count, moves);
  moves[count] = (Move){{NULL, RAX}, input_of(node, count)};
  emit_parallel_moves(e, moves, count + 1);
  x64_unary(e->a, X64_CALL, 8, in_register(RAX));
  take_result(e, node, node->type == TYPE_FLOAT ? XMM0 : RAX);
}

// The protocol of vm/jit/foreign_calls.h. A function with varargs wants AL to bound their floats.
static void call_foreign(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  ExitStub *stub = emitter_add_exit(e, node);
  Move moves[PLAN_OPERAND_LIMIT];
  int count = (int)node->input_count - 1;
  place_arguments(node, count, moves);
  moves[count] = (Move){{NULL, RAX}, input_of(node, count)};
  emit_parallel_moves(e, moves, count + 1);
  x64_immediate(a, X64_STORE, 4, isolate_field(ISOLATE_FOREIGN_EXIT), a->output->exits.count);
  x64(a, X64_STORE, RSP, isolate_field(ISOLATE_FOREIGN_WORDS));
  if (node->takes_varargs) {
    x64(a, X64_LOAD, SCRATCH, in_register(RAX));
    x64_load_immediate(a, RAX, PLAN_FLOAT_ARGUMENT_LIMIT);
  }
  x64_unary(a, X64_CALL, 8, in_register(node->takes_varargs ? SCRATCH : RAX));
  x64_immediate(a, X64_STORE, 1, isolate_field(ISOLATE_IS_READING), true);
  x64_immediate(a, X64_STORE, 4, isolate_field(ISOLATE_FOREIGN_EXIT), 0);
  x64_immediate(a, X64_TEST, 4, isolate_field(ISOLATE_INTERRUPTS), INTERRUPTS_AFTER_FOREIGN_CALL);
  x64_jump(a, ON_NOT_EQUAL, &stub->start);
  take_result(e, node, node->type == TYPE_FLOAT ? XMM0 : RAX);
}

// ---- Routines ----

// Such a routine takes its return address off the stack, so a profiler that follows frame pointers
// would not see which code had called it. The code therefore adds a link to that chain for as long
// as the routine runs. This changes no flag, and no register but OTHER_SCRATCH.
static void call_routine_that_calls_c(Emitter *e, Routine routine) {
  Assembler *a = e->a;
  if (!e->graph->keeps_frame_pointer) return x64_call_symbol(a, routine_symbol(routine));
  X64Operand link = at(RSP, FRAME_BYTES);
  Label after_call = {0};
  x64(a, X64_ADDRESS, OTHER_SCRATCH, at_label(&after_call));
  x64(a, X64_STORE, OTHER_SCRATCH, at(RSP, FRAME_BYTES + sizeof(void *)));
  x64(a, X64_STORE, FRAME_POINTER, link);
  x64(a, X64_ADDRESS, FRAME_POINTER, link);
  x64_call_symbol(a, routine_symbol(routine));
  x64_bind(a, &after_call);
  x64(a, X64_LOAD, FRAME_POINTER, link);
}

// ---- Entry ----

static void grow_stack(Emitter *e, SlowPath *slow_path) {
  const Graph *graph = e->graph;
  bool is_loop = graph->loop_pc != CODE_WHOLE_FUNCTION;
  x64_load_immediate(e->a, RSI,
                     graph->slot_extent + (graph->is_vararg ? graph->frame_size + 1 : 0));
  call_routine_that_calls_c(e, ROUTINE_GROW_STACK);
  x64_load_immediate(e->a, DOUBTS, ALL_DOUBTS);
  x64_jump(e->a, ON_NOT_EQUAL, &slow_path->resume);
  // The interpreter needs less, and reports the overflow if there is one.
  x64_load_immediate(e->a, RAX, (uint32_t)(is_loop ? STEP_INTERPRET : STEP_CALL_INTERPRETED));
  x64_jump_symbol(e->a, ALWAYS_TAKEN, routine_symbol(ROUTINE_LEAVE));
}

// Checks that the Lua stack has room for the frame, and for all that is inlined into it.
static void enter(Emitter *e, const Node *node) {
  const Graph *graph = e->graph;
  SlowPath *slow_path = emitter_add_slow_path(e, node, grow_stack);
  X64Operand end = at(FRAME_BASE, graph->slot_extent << SLOT_SHIFT);
  if (graph->is_vararg) {
    // The frame will lie above the arguments. Twice their count, scaled by 8, is their size.
    x64(e->a, X64_ADDRESS, SCRATCH, at_index(COUNT, COUNT, 0, 0));
    end = at_index(FRAME_BASE, SCRATCH, 3,
                   (graph->slot_extent + graph->frame_size + 1) << SLOT_SHIFT);
  }
  // No value has a register yet, and the second scratch register has the doubts.
  const Register thread = RCX;
  x64(e->a, X64_LOAD, thread, running_thread());
  x64(e->a, X64_ADDRESS, SCRATCH, end);
  x64(e->a, X64_COMPARE, SCRATCH, FIELD(thread, lua_State, stack_limit));
  x64_jump(e->a, ON_ABOVE, &slow_path->start);
  x64_bind(e->a, &slow_path->resume);
  // A function that calls none ends soon, or polls in its loops.
  if (graph->calls_lua && graph->loop_pc == CODE_WHOLE_FUNCTION) {
    test_for_interrupt(e->a);
    x64_jump_symbol(e->a, ON_NOT_EQUAL, routine_symbol(ROUTINE_LEAVE_TO_CALL));
  }
  take_result(e, node, COUNT);
}

// ---- Calls that may run Lua ----

static void move_base(Emitter *e, int32_t offset) {
  if (offset) x64_immediate(e->a, X64_ADD, 8, in_register(FRAME_BASE), offset);
}

// A site is an offset in the code space. The linker adds the code's own offset to the field that
// has just been written, shifted left by `shift`, and place_site() adds the rest. Returns the
// field's position.
static uint32_t mark_site_field(Emitter *e, uint32_t shift) {
  x64_relocate(e->a, PATCH_32_BITS, (Symbol){SYMBOL_CODE_OFFSET, shift});
  return x64_position(e->a) - 4;
}

// Makes the next instruction the site. A NOP before it carries the pc and the variant, so that
// neither a stack trace nor a return needs a table of sites.
static void place_site(Emitter *e, const Node *node, uint32_t field, uint32_t shift) {
  x64_marker(e->a, node->pc | (uint32_t)e->graph->variant << MARKER_VARIANT_SHIFT);
  uint32_t bits;
  memcpy(&bits, e->a->output->bytes.items + field, sizeof bits);
  bits += x64_position(e->a) << shift;
  memcpy(e->a->output->bytes.items + field, &bits, sizeof bits);
}

// Jumps to a function's entry. The node's last operands are the count, the doubts and the entry.
static void jump_to_entry(Emitter *e, const Node *node) {
  int last = (int)node->input_count - 1;
  Located count = input_of(node, last - 2), entry = input_of(node, last);
  Register offset = entry.place >= 0 && entry.place != COUNT ? (Register)entry.place : SCRATCH;
  load_into(e, offset, entry);
  load_into(e, COUNT, count);
  load_into(e, DOUBTS, input_of(node, last - 1));
  jump_into_code_space(e->a, offset);
}

static void call(Emitter *e, const Node *node) {
  // The site is in the high half of the link, and that half is the field that is patched.
  enum { SITE_SHIFT = LINK_SITE_SHIFT - 32 };
  Located count = input_of(node, 0), callee = input_of(node, 1);
  x64_load_wide(e->a, SCRATCH, (uint64_t)node->link);
  uint32_t field = mark_site_field(e, SITE_SHIFT);
  if (node->op == IR_CALL_OTHER) apply_to(e, X64_OR, SCRATCH, callee);
  x64(e->a, X64_STORE, SCRATCH, frame_link_word(node->frame_offset));
  move_base(e, node->frame_offset);
  if (node->op == IR_CALL_ENTRY) {
    jump_to_entry(e, node);
  } else if (e->graph->variant == VARIANT_ANNOUNCING) {
    // The driver tells the hook of a C function's call and of its return.
    load_into(e, COUNT, count);
    x64_jump_symbol(e->a, ALWAYS_TAKEN, routine_symbol(ROUTINE_LEAVE_TO_CALL));
  } else {
    if (node->op == IR_CALL_C) load_into(e, SCRATCH, callee);
    load_into(e, COUNT, count);
    Routine routine = node->op == IR_CALL_C ? ROUTINE_CALL_C : ROUTINE_CALL_OTHER;
    call_routine_that_calls_c(e, routine);
    x64_jump_symbol(e->a, ON_SIGN, routine_symbol(ROUTINE_LEAVE));
  }
  // The result is not used. This only tells return_site_stub() where the stub is.
  if (node->link & LINK_INCOMPLETE) x64(e->a, X64_ADDRESS, SCRATCH, at_label(&e->unwritten->start));
  place_site(e, node, field, SITE_SHIFT);
  move_base(e, -node->frame_offset);
  take_result(e, node, COUNT);
}

// Where a metamethod returns to, so that the VM can finish the instruction with its result.
static void resume_operation(Emitter *e, SlowPath *slow_path) {
  place_site(e, slow_path->node, slow_path->field, 0);
  call_routine_that_calls_c(e, ROUTINE_RESUME_OPERATION);
}

// The routine takes the pc in EDX, and in ESI the site for a metamethod to return to.
static void operate(Emitter *e, const Node *node) {
  SlowPath *slow_path = emitter_add_slow_path(e, node, resume_operation);
  move_base(e, node->frame_offset);
  x64_load_immediate(e->a, RDX, node->pc);
  x64_load_immediate(e->a, RSI, 0);
  slow_path->field = mark_site_field(e, 0);
  call_routine_that_calls_c(e, ROUTINE_OPERATE);
  x64_bind(e->a, &slow_path->resume);
  x64_immediate(e->a, X64_COMPARE, 4, in_register(RAX), OPERATION_CALL);
  x64_jump_symbol(e->a, ON_EQUAL, routine_symbol(ROUTINE_CALL_METAMETHOD));
  move_base(e, -node->frame_offset);
  take_result(e, node, RAX);
}

// The routine takes the pc in EDX, and the event in ESI.
static void announce(Emitter *e, const Node *node) {
  x64_load_immediate(e->a, RDX, node->pc);
  x64_load_immediate(e->a, RSI, (uint32_t)node->event);
  call_routine_that_calls_c(e, ROUTINE_ANNOUNCE);
}

// ---- Leaving ----

// A caller that is not machine code is reached through the driver. So is one of another variant,
// unless this code is plain: its thread has no hook to serve, and any code can do that.
static void return_to_caller(Emitter *e, const Node *node) {
  load_into(e, SCRATCH, input_of(node, 2));
  load_into(e, FRAME_BASE, input_of(node, 0));
  load_into(e, COUNT, input_of(node, 1));
  x64_immediate(e->a, X64_TEST, 4, in_register(SCRATCH), LINK_MACHINE);
  x64_jump_symbol(e->a, ON_EQUAL, routine_symbol(ROUTINE_LEAVE_TO_RETURN));
  x64_shift_immediate(e->a, X64_SHIFT_RIGHT, SCRATCH, LINK_SITE_SHIFT);
  if (e->graph->variant == VARIANT_PLAIN) return jump_into_code_space(e->a, SCRATCH);
  x64(e->a, X64_ADD, SCRATCH, isolate_field(ISOLATE_CODE_SPACE));
  x64_immediate(e->a, X64_COMPARE, 1, at(SCRATCH, -1), (int32_t)e->graph->variant);
  x64_jump_symbol(e->a, ON_NOT_EQUAL, routine_symbol(ROUTINE_LEAVE_TO_RETURN));
  x64_unary(e->a, X64_JUMP, 8, in_register(SCRATCH));
}

void x64_emit_transfer(Emitter *e, const Node *node) {
  switch (node->op) {
    case IR_HELPER: return helper(e, node);
    case IR_CALL_TYPED: return call_typed(e, node);
    case IR_CALL_FOREIGN: return call_foreign(e, node);
    case IR_HELPER_TAG: return x64(e->a, X64_LOAD_BYTE, result_of(node), helper_tag());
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
