// The tail of a function's code: the stubs of its exits, and its literals.
//
// An exit costs the code one instruction, a call. Every stub calls the same two instructions, which
// load the Code and jump to the exit routine. So the return address tells that which exit this is.
#include "jit/arm64/instructions.h"

static void emit_stubs(Emitter *e) {
  Assembler *a = e->a;
  Label code = {0}, common = {0};
  arm64_align(a, sizeof(uint64_t));
  arm64_bind(a, &code);
  arm64_data(a, 0, (Symbol){SYMBOL_CODE, 0});
  arm64_bind(a, &common);
  arm64_load_literal(a, OTHER_SCRATCH, &code);
  arm64_jump_symbol(a, routine_symbol(ROUTINE_EXIT));
  a->output->first_stub_offset = arm64_position(a);
  for (int i = 0; i < e->stubs.count; i++) {
    ExitStub *stub = e->stubs.items[i];
    arm64_bind(a, &stub->start);
    arm64_call(a, &common);
    if (stub->can_resume) arm64_jump(a, &stub->resume);
  }
}

void arm64_emit_tail(Emitter *e) {
  emit_stubs(e);
  arm64_align(e->a, sizeof(uint64_t));
  for (int i = 0; i < e->literals.count; i++) {
    Literal *literal = e->literals.items[i];
    if (literal->label.is_bound) continue;
    arm64_bind(e->a, &literal->label);
    arm64_data(e->a, literal->bits, literal->symbol);
  }
}
