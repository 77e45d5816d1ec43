// The nodes that enter, call and leave functions, in Lua and in C.
#include "jit/x64/emitter.h"
#include "model/script.h"

// ---- Helpers ----

static const Register word_arguments[] = {RDI, RSI, RDX, RCX, R8, R9};

void save_registers(Emitter *e, const Node *node) {
  bool has_floats = node->allocation->has_live_floats;
  x64_call_symbol(e->a, routine_symbol(has_floats ? ROUTINE_SAVE_ALL : ROUTINE_SAVE_WORDS));
}

void load_saved(Emitter *e, Register which, Located value) {
  if (value.place < 0 || !(VOLATILE_REGISTERS & REGISTER_BIT(value.place)))
    return load_into(e, which, value);
  x64_move(e->a, in_register(which), saved_register((Register)value.place));
}

// Returns the register of the result. The tag of a Value is left for HELPER_TAG.
static Register call_helper(Emitter *e, Helper helper) {
  x64_call_symbol(e->a, helper_symbol(helper));
  HelperResult result = helper_result(helper);
  if (result == RESULT_BYTE) x64(e->a, X64_LOAD_BYTE, RAX, in_register(RAX));
  if (result == RESULT_VALUE) x64(e->a, X64_LOAD_BYTE, OTHER_SCRATCH, in_register(RDX));
  return result == RESULT_FLOAT ? XMM0 : RAX;
}

void call_and_restore(Emitter *e, const Node *node, Helper helper) {
  Register result = call_helper(e, helper);
  if (helper_result(helper) != RESULT_NONE) {
    x64_move(e->a, in_register(result == RAX ? SCRATCH : FLOAT_SCRATCH), in_register(result));
  }
  bool has_floats = node->allocation->has_live_floats;
  x64_call_symbol(e->a, routine_symbol(has_floats ? ROUTINE_RESTORE_ALL : ROUTINE_RESTORE_WORDS));
}

static void place_arguments(const Node *node, int count, Move *moves) {
  int words = 0, floats = 0;
  for (int i = 0; i < count; i++) {
    Register which =
        node->inputs[i]->type == TYPE_FLOAT ? (Register)(XMM0 + floats++) : word_arguments[words++];
    moves[i] = (Move){{NULL, (Place)which}, input_of(node, i)};
  }
}

static void helper(Emitter *e, const Node *node) {
  Move moves[COUNT_OF(word_arguments)];
  int count = (int)node->input_count;
  place_arguments(node, count, moves);
  if (!e->block->is_cold) {
    emit_parallel_moves(e, moves, count);
    return take_result(e, node, call_helper(e, (Helper)node->integer));
  }
  save_registers(e, node);
  for (int i = 0; i < count; i++) load_saved(e, (Register)moves[i].to.place, moves[i].from);
  call_and_restore(e, node, (Helper)node->integer);
  take_result(e, node, node->type == TYPE_FLOAT ? FLOAT_SCRATCH : SCRATCH);
}

static void call_typed(Emitter *e, const Node *node) {
  Move moves[SIGNATURE_WORD_LIMIT + SIGNATURE_PARAMETER_LIMIT + 1];
  int count = (int)node->input_count - 1;
  place_arguments(node, count, moves);
  moves[count] = (Move){{NULL, RAX}, input_of(node, count)};
  emit_parallel_moves(e, moves, count + 1);
  x64_unary(e->a, X64_CALL, 8, in_register(RAX));
  take_result(e, node, natural_register(node));
}

// ---- Entry ----

static void grow_stack(Emitter *e, SlowPath *slow_path) {
  const Graph *graph = e->graph;
  bool is_loop = graph->loop_pc != CODE_WHOLE_FUNCTION;
  x64_load_immediate(e->a, RSI,
                     graph->slot_extent + (graph->is_vararg ? graph->frame_size + 1 : 0));
  x64_call_symbol(e->a, routine_symbol(ROUTINE_GROW_STACK));
  x64_jump(e->a, ON_NOT_EQUAL, &slow_path->resume);
  // The interpreter needs less, and reports the overflow if there is one.
  x64_load_immediate(e->a, RAX, (uint32_t)(is_loop ? STEP_INTERPRET : STEP_CALL_INTERPRETED));
  x64_jump_symbol(e->a, ALWAYS_TAKEN, routine_symbol(ROUTINE_LEAVE));
}

static void enter(Emitter *e, const Node *node) {
  const Graph *graph = e->graph;
  SlowPath *slow_path = add_slow_path(e, node, grow_stack);
  X64Operand end = at(FRAME_BASE, graph->slot_extent << SLOT_SHIFT);
  if (graph->is_vararg) {
    x64(e->a, X64_ADDRESS, SCRATCH, at_index(COUNT, COUNT, 0, 0));
    end = at_index(FRAME_BASE, SCRATCH, 3,
                   (graph->slot_extent + graph->frame_size + 1) << SLOT_SHIFT);
  }
  x64(e->a, X64_LOAD, OTHER_SCRATCH, running_thread());
  x64(e->a, X64_ADDRESS, SCRATCH, end);
  x64(e->a, X64_COMPARE, SCRATCH, FIELD(OTHER_SCRATCH, lua_State, stack_limit));
  x64_jump(e->a, ON_ABOVE, &slow_path->start);
  x64_bind(e->a, &slow_path->resume);
  // A function that calls none ends soon, or polls in its loops.
  if (graph->calls_lua && graph->loop_pc == CODE_WHOLE_FUNCTION) {
    test_for_interrupt(e->a);
    x64_jump_symbol(e->a, ON_NOT_EQUAL, routine_symbol(ROUTINE_LEAVE_TO_CALL));
  }
  take_result(e, node, COUNT);
}

// ---- Calls ----

static void move_base(Emitter *e, int32_t offset) {
  if (offset) x64_immediate(e->a, X64_ADD, 8, in_register(FRAME_BASE), offset);
}

// Returns the position of a field that is to hold a site, shifted left by `shift`.
static uint32_t mark_site_field(Emitter *e, uint32_t shift) {
  x64_relocate(e->a, (Symbol){SYMBOL_CODE_OFFSET, shift});
  return x64_position(e->a) - 4;
}

static void place_site(Emitter *e, const Node *node, uint32_t field, uint32_t shift) {
  x64_marker(e->a, node->pc);
  uint32_t bits;
  memcpy(&bits, e->a->output->bytes.items + field, sizeof bits);
  bits += x64_position(e->a) << shift;
  memcpy(e->a->output->bytes.items + field, &bits, sizeof bits);
}

static void load_entry(Emitter *e, Located info) {
  x64_sized(e->a, X64_LOAD, 4, SCRATCH,
            FIELD(register_of(e, info, SCRATCH), FunctionInfo, tiering.entry));
}

static void call(Emitter *e, const Node *node) {
  enum { SITE_SHIFT = LINK_SITE_SHIFT - 32 };
  Located detail = input_of(node, 1);
  x64_load_wide(e->a, SCRATCH, (uint64_t)node->integer);
  uint32_t field = mark_site_field(e, SITE_SHIFT);
  if (node->op == IR_CALL_OTHER) apply_to(e, X64_OR, SCRATCH, detail);
  x64(e->a, X64_STORE, SCRATCH, frame_link_word(node->offset));
  if (node->op == IR_CALL_CLOSURE) load_entry(e, detail);
  if (node->op == IR_CALL_C) load_into(e, SCRATCH, detail);
  load_into(e, COUNT, input_of(node, 0));
  move_base(e, node->offset);
  if (node->op == IR_CALL_CLOSURE) {
    jump_into_code_space(e->a, SCRATCH);
  } else {
    x64_call_symbol(e->a,
                    routine_symbol(node->op == IR_CALL_C ? ROUTINE_CALL_C : ROUTINE_CALL_OTHER));
    x64_jump_symbol(e->a, ON_SIGN, routine_symbol(ROUTINE_LEAVE));
  }
  place_site(e, node, field, SITE_SHIFT);
  move_base(e, -node->offset);
  take_result(e, node, COUNT);
}

static void resume_operation(Emitter *e, SlowPath *slow_path) {
  place_site(e, slow_path->node, slow_path->field, 0);
  x64_call_symbol(e->a, routine_symbol(ROUTINE_RESUME_OPERATION));
}

static void operate(Emitter *e, const Node *node) {
  SlowPath *slow_path = add_slow_path(e, node, resume_operation);
  move_base(e, node->offset);
  x64_load_immediate(e->a, RDX, node->pc);
  x64_load_immediate(e->a, RSI, 0);
  slow_path->field = mark_site_field(e, 0);
  x64_call_symbol(e->a, routine_symbol(ROUTINE_OPERATE));
  x64_bind(e->a, &slow_path->resume);
  x64_immediate(e->a, X64_COMPARE, 4, in_register(RAX), OPERATION_CALL);
  x64_jump_symbol(e->a, ON_EQUAL, routine_symbol(ROUTINE_CALL_METAMETHOD));
  move_base(e, -node->offset);
  take_result(e, node, RAX);
}

// ---- Leaving ----

static void load_base_and_count(Emitter *e, const Node *node) {
  load_into(e, FRAME_BASE, input_of(node, 0));
  load_into(e, COUNT, input_of(node, 1));
}

static void leave(Emitter *e, const Node *node) {
  load_into(e, SCRATCH, input_of(node, 2));
  load_base_and_count(e, node);
  x64_immediate(e->a, X64_TEST, 4, in_register(SCRATCH), LINK_MACHINE);
  x64_jump_symbol(e->a, ON_EQUAL, routine_symbol(ROUTINE_LEAVE_TO_RETURN));
  x64_shift_immediate(e->a, X64_SHIFT_RIGHT, SCRATCH, LINK_SITE_SHIFT);
  jump_into_code_space(e->a, SCRATCH);
}

void emit_transfer(Emitter *e, const Node *node) {
  switch (node->op) {
    case IR_HELPER: return helper(e, node);
    case IR_CALL_TYPED: return call_typed(e, node);
    case IR_HELPER_TAG: return take_result(e, node, OTHER_SCRATCH);
    case IR_ENTER: return enter(e, node);
    case IR_SET_BASE: return load_into(e, FRAME_BASE, input_of(node, 0));
    case IR_OPERATE: return operate(e, node);
    case IR_RETURN: return leave(e, node);
    case IR_TAIL_CALL:
      load_entry(e, input_of(node, 2));
      load_base_and_count(e, node);
      return jump_into_code_space(e->a, SCRATCH);
    default: return call(e, node);
  }
}
