// The tail of a function's code: the stubs of its exits, and its literals.
//
// An exit costs the code one instruction, a call of the exit routine. Every stub calls through the
// same word, and the routine finds the Code in the word after that. So the return address alone
// tells it which exit of which code this is.
#include "jit/x64/instructions.h"

static void emit_address(Assembler *a, Symbol symbol) {
  x64_data(a, 0, sizeof(uint64_t));
  x64_relocate(a, PATCH_64_BITS, symbol);
}

static void emit_stubs(Emitter *e) {
  Assembler *a = e->a;
  Label routine = {0};
  x64_align(a, sizeof(uint64_t));
  x64_bind(a, &routine);
  emit_address(a, (Symbol){SYMBOL_ROUTINE_ADDRESS, ROUTINE_EXIT});
  emit_address(a, (Symbol){SYMBOL_CODE, 0});
  a->output->first_stub_offset = x64_position(a);
  for (int i = 0; i < e->stubs.count; i++) {
    ExitStub *stub = e->stubs.items[i];
    x64_bind(a, &stub->start);
    x64_unary(a, X64_CALL, 8, at_label(&routine));
    if (!stub->can_resume) continue;
    uint32_t end = x64_position(a) + EXIT_STUB_BYTES;
    x64_jump(a, ALWAYS_TAKEN, &stub->resume);
    x64_data(a, 0x90909090, (int)(end - x64_position(a)));
  }
}

void x64_emit_tail(Emitter *e) {
  emit_stubs(e);
  x64_align(e->a, sizeof(uint64_t));
  for (int i = 0; i < e->literals.count; i++) {
    x64_bind(e->a, &e->literals.items[i]->label);
    x64_data(e->a, e->literals.items[i]->bits, sizeof(uint64_t));
  }
}
