// The routines for x86-64: the machine code that all compiled code shares, to enter, to leave, to
// call C and to take an exit. They are assembly inside C so that they get their offsets from the
// structs.
//
// The C stack under machine code is:
//
//     the return address of routine_enter()
//     rbx rbp r12 r13 r14 r15      of its caller
//     MachineFrame.thread          <- rsp while C runs that may run Lua
//     MachineFrame.words           <- rsp in compiled code, at every instruction
//     a return address             <- rsp in a routine that was called
//
// Every routine's unwind table leads straight to the caller of routine_enter(), past the compiled
// code. So an exception needs no table for that.
//
// A routine that is called may change any register but FRAME_BASE and ROOT, unless its job is to
// keep them. One that can end in a Step returns it in eax with the sign flag set, and its caller
// jumps to routine_leave: so every call is matched by a return, as the processor predicts.
#include <elf.h>

#include "jit/target.h"
#include "jit/x64/conventions.h"
#include "model/script.h"
#include "vm/c_call.h"
#include "vm/jit/routines.h"

_Static_assert(FRAME_BASE == RBX && ROOT == R14 && COUNT == RAX && SCRATCH == R10 &&
                   OTHER_SCRATCH == R11 && DOUBTS == R11 && FLOAT_SCRATCH == XMM15,
               "the assembly names these registers");
_Static_assert(offsetof(MachineFrame, words) == 0 && offsetof(Value, as) == 0 &&
                   offsetof(Value, tag) == 8 && sizeof(Value) == 16 && STEP_NONE == 0,
               "the assembly has these numbers");

enum { WORDS_BYTES = offsetof(MachineFrame, thread) };
_Static_assert(WORDS_BYTES % 16 == 0 && FRAME_BYTES % 16 == 0, "C is called with rsp aligned");

const UnwindRule compiled_code_unwind_rule = {
    EM_X86_64, .return_address_column = 16,
    // DW_CFA_def_cfa, from rsp. Then DW_CFA_offset for the return address, rbx, rbp and r12 to r15.
    .instructions = {0x0c, 7, 0x80 | FRAME_BYTES % 128, FRAME_BYTES / 128, 0x80 | 16, 1, 0x80 | 3,
                     2, 0x80 | 6, 3, 0x80 | 12, 4, 0x80 | 13, 5, 0x80 | 14, 6, 0x80 | 15, 7}};

// Each return site follows a NOP whose last four bytes are its marker; see place_site().
ReturnSite return_site_at(const char *return_address) {
  uint32_t marker;
  memcpy(&marker, return_address - sizeof marker, sizeof marker);
  return (ReturnSite){marker % (1U << MARKER_VARIANT_SHIFT), marker >> MARKER_VARIANT_SHIFT};
}

// What an instruction refers to, if it ends at `end` with a distance from there.
static const char *operand_before(const char *end) {
  int32_t distance;
  memcpy(&distance, end - sizeof distance, sizeof distance);
  return end + distance;
}

// The instruction before that NOP takes the stub's address.
const char *return_site_stub(const char *return_address) {
  enum { MARKER_BYTES = 7 };
  return operand_before(return_address - MARKER_BYTES);
}

// This is what routine_exit() does.
const Code *exit_stub_code(const char *stub) {
  const Code *const *words =
      (const Code *const *)operand_before(stub + host_target.exit_stub_bytes);
  return words[1];
}

// clang-format off

// ---- Notation ----

#define FROM_ROOT(member) ((int)offsetof(Isolate, member) - ROOT_BIAS)

// Defines a routine. In `text`, %c[name] is one of these numbers.
#define ROUTINE(declaration, text)                                                          \
  __attribute__((naked, used, no_profile_instrument_function, aligned(32))) declaration {   \
    __asm__(".intel_syntax noprefix\n" text ".att_syntax\n" : :                             \
            [words] "i"(WORDS_BYTES),                                                       \
            [frame] "i"(FRAME_BYTES),                                                       \
            [saved] "i"(LOCATION_FIRST_REGISTER * sizeof(uint64_t)),                        \
            [top] "i"(offsetof(lua_State, top)),                                            \
            [base] "i"(offsetof(lua_State, base)),                                          \
            [isolate] "i"(offsetof(lua_State, isolate)),                                    \
            [stack_limit] "i"(offsetof(lua_State, stack_limit)),                            \
            [pc] "i"(offsetof(lua_State, pc)),                                              \
            [transfer_count] "i"(offsetof(lua_State, transfer_count)),                      \
            [root_bias] "i"(ROOT_BIAS),                                                     \
            [interrupts] "i"(FROM_ROOT(interrupts)),                                        \
            [code_space] "i"(FROM_ROOT(code_space)),                                        \
            [next_thread] "i"(FROM_ROOT(next_thread)),                                      \
            [is_reading] "i"(FROM_ROOT(is_reading)),                                        \
            [requested_step] "i"(FROM_ROOT(requested_step)),                                \
            [info] "i"(offsetof(Closure, info)),                                            \
            [entries] "i"(offsetof(FunctionInfo, tiering.entries)),                         \
            [hook_mask] "i"(offsetof(lua_State, hook_mask)),                                \
            [hooked_frame] "i"(offsetof(lua_State, hooked_frame)),                          \
            [function] "i"(offsetof(CClosure, function)),                                   \
            [slack] "i"(STACK_SLACK * sizeof(Value)),                                       \
            [c_room] "i"(LUA_MINSTACK * sizeof(Value)),                                     \
            [tag_nil] "i"(TAG_NIL),                                                         \
            [tag_closure] "i"(TAG_CLOSURE),                                                 \
            [tag_c_function] "i"(TAG_C_FUNCTION),                                           \
            [tag_c_closure] "i"(TAG_C_CLOSURE),                                             \
            [step_call] "i"(STEP_CALL),                                                     \
            [step_return] "i"(STEP_RETURN),                                                 \
            [step_c_returned] "i"(STEP_C_RETURNED));                                        \
  }

// An assembly statement takes at most 30 operands, so the rarest numbers are written into the text.
#define MASK_OF_COUNTING 8
#define SHIFT_OF_SITE (36 + DIALECT_COUNTS_EXTRA_ARGUMENTS)
_Static_assert(MASK_OF_COUNTING == LUA_MASKCOUNT && SHIFT_OF_SITE == LINK_SITE_SHIFT,
               "these are their values");
_Static_assert(VARIANT_PLAIN == 0 && VARIANT_COUNTING == 1,
               "each of these, times MASK_OF_COUNTING, is the mask that it serves");
#define QUOTED(text) #text
#define NUMBER(name) QUOTED(name)

// A routine starts with one of these, which give its unwind table.
#define UNWINDS_FROM(depth)                                                  \
  ".cfi_def_cfa_offset %c[frame] + " #depth "\n"                             \
  ".cfi_offset rbx, -16\n" ".cfi_offset rbp, -24\n" ".cfi_offset r12, -32\n" \
  ".cfi_offset r13, -40\n" ".cfi_offset r14, -48\n" ".cfi_offset r15, -56\n"
#define JUMPED_TO UNWINDS_FROM(0)
#define CALLED UNWINDS_FROM(8)

// Every change of rsp is one of these, so that the table is right at the next instruction.
#define PUSH(which) "push " #which "\n" ".cfi_adjust_cfa_offset 8\n"
#define POP(which) "pop " #which "\n" ".cfi_adjust_cfa_offset -8\n"
#define RESERVE(bytes) "sub rsp, " bytes "\n" ".cfi_adjust_cfa_offset " bytes "\n"
#define RELEASE(bytes) "add rsp, " bytes "\n" ".cfi_adjust_cfa_offset -(" bytes ")\n"
#define PUSH_PRESERVED(which) PUSH(which) ".cfi_rel_offset " #which ", 0\n"
#define POP_PRESERVED(which) POP(which) ".cfi_restore " #which "\n"

// Runs `call` from a routine that was called, with the frame's words off the stack: the C that it
// reaches may run Lua, and so machine code again, to any depth. Leaves the thread in rdi.
#define WITHOUT_WORDS(call) \
  POP(r12)                  \
  RELEASE("%c[words]")      \
  call                      \
  "mov rdi, [rsp]\n"        \
  RESERVE("%c[words]")      \
  PUSH(r12)

// Leaves the thread in rdi and its top in rax. `depth` is how far rsp is below the MachineFrame.
#define STORE_FRAME(depth)                    \
  "mov rdi, [rsp + %c[words] + " #depth "]\n" \
  "shl rax, 4\n"                              \
  "add rax, rbx\n"                            \
  "mov [rdi + %c[base]], rbx\n"               \
  "mov [rdi + %c[top]], rax\n"

// These are all for the thread in rdi.
#define LOAD_FRAME              \
  "mov rbx, [rdi + %c[base]]\n" \
  "mov rax, [rdi + %c[top]]\n"  \
  "sub rax, rbx\n"              \
  "sar rax, 4\n"
// For a jump to a function's entry, with nothing known about its arguments; see jit/doubts.h.
#define DOUBT_EVERYTHING "mov r11d, -1\n"
#define SET_STEP(step)                 \
  "mov [r14 + %c[next_thread]], rdi\n" \
  "mov eax, %c[" #step "]\n"
#define RETURN_STEP(step) SET_STEP(step) "test eax, eax\n" "ret\n"

// Loads the variant of the machine code that the frame at rbx returns to; see place_site().
#define LOAD_CALLER_VARIANT(which)                \
  "mov " #which ", [rbx - 8]\n"                   \
  "shr " #which ", " NUMBER(SHIFT_OF_SITE) "\n"   \
  "add " #which ", [r14 + %c[code_space]]\n"      \
  "movzx " #which ", byte ptr [" #which " - 1]\n"

// ---- Entering and leaving ----

ROUTINE(Step routine_enter(lua_State *L __attribute__((unused)),
                           const char *code __attribute__((unused))),
  PUSH_PRESERVED(rbx) PUSH_PRESERVED(rbp) PUSH_PRESERVED(r12)
  PUSH_PRESERVED(r13) PUSH_PRESERVED(r14) PUSH_PRESERVED(r15)
  PUSH(rdi)
  RESERVE("%c[words]")
  "mov r14, [rdi + %c[isolate]]\n"
  "add r14, %c[root_bias]\n"
  LOAD_FRAME
  DOUBT_EVERYTHING
  "jmp rsi\n")

ROUTINE(Step routine_enter_for_tools(lua_State *L __attribute__((unused)),
                                     const char *code __attribute__((unused))),
  PUSH_PRESERVED(rbp)
  "mov rbp, rsp\n"
  RESERVE("16")
  "call routine_enter\n"
  RELEASE("16")
  POP_PRESERVED(rbp)
  "ret\n")

#define DROP_FRAME                                         \
  RELEASE("%c[words] + 8")                                 \
  POP_PRESERVED(r15) POP_PRESERVED(r14) POP_PRESERVED(r13) \
  POP_PRESERVED(r12) POP_PRESERVED(rbp) POP_PRESERVED(rbx)
#define LEAVE DROP_FRAME "ret\n"

ROUTINE(void routine_leave(void), JUMPED_TO LEAVE)
ROUTINE(void routine_leave_to_call(void), JUMPED_TO STORE_FRAME(0) SET_STEP(step_call) LEAVE)
ROUTINE(void routine_leave_to_return(void), JUMPED_TO STORE_FRAME(0) SET_STEP(step_return) LEAVE)

// Takes the number of slots in rsi. Sets the zero flag if it fails.
ROUTINE(void routine_grow_stack(void), CALLED
  STORE_FRAME(8)
  WITHOUT_WORDS("call vm_try_grow_stack\n")
  "mov ecx, eax\n"
  "mov [r14 + %c[next_thread]], rdi\n"
  LOAD_FRAME
  "test cl, cl\n"
  "ret\n")

// ---- Calls ----

// Calls the C function in r10, and starts reading shared tables again; see heap/readers.h. Compiled
// code has cleared `is_reading` already. Whoever uses this must look at the interrupts next.
#ifdef __SANITIZE_THREAD__
// ThreadSanitizer does not see the stores of machine code, so here C makes both of them.
__attribute__((used)) int routine_call_c_visibly(lua_State *L, lua_CFunction function) {
  return c_call_run(L, function);
}
#define CALL_WITHOUT_READING "mov rsi, r10\n" "call routine_call_c_visibly\n"
#else
#define CALL_WITHOUT_READING "call r10\n" "mov byte ptr [r14 + %c[is_reading]], 1\n"
#endif

// Copies the value just below `from` to the slot just below `to`, and spares the link there.
#define COPY_VALUE(to, from)                \
  "mov rcx, [" #from " - 16]\n"             \
  "movzx edx, byte ptr [" #from " - 8]\n"   \
  "mov [" #to " - 16], rcx\n"               \
  "mov [" #to " - 8], dl\n"

// The protocol of vm/c_call.h.
// Takes the function's address in r10. If the link changes meanwhile, the function has marked a
// slot to close or the caller has been handed to the interpreter, and the driver goes on.
ROUTINE(void routine_call_c(void), CALLED
  STORE_FRAME(8)
  "add rax, %c[c_room]\n"
  "cmp rax, [rdi + %c[stack_limit]]\n"
  "ja .Lneeds_room\n"
  "sub rax, rbx\n"
  "cmp rax, %c[slack]\n"
  "ja .Lneeds_room\n"
  "mov r13, [rbx - 8]\n"
  WITHOUT_WORDS(CALL_WITHOUT_READING)
  "test eax, eax\n"
  "js .Lis_negative\n"
".Lhas_count:\n"
  "mov rbx, [rdi + %c[base]]\n"
  "xor r13, [rbx - 8]\n"
  "mov edx, [r14 + %c[interrupts]]\n"
  "or dl, [rdi + %c[hook_mask]]\n"
  "or rdx, r13\n"
  "jnz .Lmay_need_driver\n"
".Lmoves_results:\n"
  "mov r8, [rdi + %c[top]]\n"
  "sub eax, 1\n"
  "jnz .Lnot_one_result\n"
  COPY_VALUE(rbx, r8)
  "ret\n"

".Lnot_one_result:\n"
  "mov byte ptr [rbx - 8], %c[tag_nil]\n"
  "movsxd rax, eax\n"
  "imul rsi, rax, -16\n"
  "add rsi, r8\n"
  "mov rdi, rbx\n"
".Lnext_result:\n"
  "cmp rsi, r8\n"
  "ja .Lresults_moved\n"
  COPY_VALUE(rdi, rsi)
  "add rsi, 16\n"
  "add rdi, 16\n"
  "jmp .Lnext_result\n"
".Lresults_moved:\n"
  "ret\n"

".Lneeds_room:\n"
  RETURN_STEP(step_call)
// With no Step requested, the same word is a count of no results.
".Lis_negative:\n"
  "mov eax, [r14 + %c[requested_step]]\n"
  "mov dword ptr [r14 + %c[requested_step]], 0\n"
  "test eax, eax\n"
  "jz .Lhas_count\n"
  "ret\n"
// The code goes on if the only news is a hook that it already suits. The link is then still its
// own. While a hook runs, no more than its count matters.
".Lmay_need_driver:\n"
  "mov edx, [r14 + %c[interrupts]]\n"
  "or rdx, r13\n"
  "jnz .Lneeds_driver\n"
  "movzx ecx, byte ptr [rdi + %c[hook_mask]]\n"
  "mov edx, ecx\n"
  "and edx, " NUMBER(MASK_OF_COUNTING) "\n"
  "cmp dword ptr [rdi + %c[hooked_frame]], 0\n"
  "cmovne ecx, edx\n"
  LOAD_CALLER_VARIANT(rdx)
  "imul edx, edx, " NUMBER(MASK_OF_COUNTING) "\n"
  "cmp ecx, edx\n"
  "je .Lmoves_results\n"
// The function may have passed a safepoint at which the calling code was forgotten and freed, which
// changes the link. So this path does not return to that code.
".Lneeds_driver:\n"
  "mov [rdi + %c[transfer_count]], eax\n"
  SET_STEP(step_c_returned)
  POP(rdx)
  "jmp routine_leave\n")

ROUTINE(void routine_call_other(void), CALLED
  "mov r10, [rbx - 16]\n"
  "cmp byte ptr [rbx - 8], %c[tag_c_function]\n"
  "je routine_call_c\n"
  "cmp byte ptr [rbx - 8], %c[tag_c_closure]\n"
  "jne .Lis_no_function\n"
  "mov r10, [r10 + %c[function]]\n"
  "jmp routine_call_c\n"
".Lis_no_function:\n"
  STORE_FRAME(8)
  RETURN_STEP(step_call))

// It goes to the entry for its caller's variant. Loading that is an acquire, as every load is on
// this processor.
ROUTINE(void routine_call_metamethod(void), JUMPED_TO
  "mov rdi, [rsp + %c[words]]\n"
  LOAD_FRAME
  "cmp byte ptr [rbx - 8], %c[tag_closure]\n"
  "jne routine_leave_to_call\n"
  LOAD_CALLER_VARIANT(rdx)
  "mov r10, [rbx - 16]\n"
  "mov r10, [r10 + %c[info]]\n"
  "mov r10d, [r10 + %c[entries] + 4 * rdx]\n"
  "add r10, [r14 + %c[code_space]]\n"
  DOUBT_EVERYTHING
  "jmp r10\n")

#define RUN_OPERATION(function)         \
  WITHOUT_WORDS("call " #function "\n") \
  "movzx eax, al\n"                     \
  "mov rbx, [rdi + %c[base]]\n"         \
  "ret\n"

// Takes the return site in esi and the pc in edx.
ROUTINE(void routine_operate(void), CALLED
  "mov rdi, [rsp + %c[words] + 8]\n"
  "mov [rdi + %c[base]], rbx\n"
  "mov [rdi + %c[pc]], edx\n"
  RUN_OPERATION(operation_start))

ROUTINE(void routine_resume_operation(void), CALLED STORE_FRAME(8) RUN_OPERATION(operation_resume))

// Takes the event in esi and the pc in edx. With a Step it leaves by itself, since its caller may be
// gone.
ROUTINE(void routine_announce(void), CALLED
  "mov rdi, [rsp + %c[words] + 8]\n"
  "mov [rdi + %c[base]], rbx\n"
  "mov [rdi + %c[pc]], edx\n"
  "mov rdx, [rsp]\n"
  WITHOUT_WORDS("call event_announce\n")
  "test eax, eax\n"
  "jnz .Lcannot_go_on\n"
  "mov rbx, [rdi + %c[base]]\n"
  "ret\n"
".Lcannot_go_on:\n"
  POP(rdx)
  "jmp routine_leave\n")

// ---- Keeping registers ----

// Each with its Register, which is its place among the frame's saved words.
#define VOLATILE_WORDS(X) X(rax, 0) X(rcx, 1) X(rdx, 2) X(rsi, 6) X(rdi, 7) X(r8, 8) X(r9, 9)
#define PRESERVED_WORDS(X) X(rbp, 5) X(r12, 12) X(r13, 13) X(r15, 15)
#define FLOATS(X)                                                          \
  X(xmm0, 16) X(xmm1, 17) X(xmm2, 18) X(xmm3, 19) X(xmm4, 20) X(xmm5, 21)  \
  X(xmm6, 22) X(xmm7, 23) X(xmm8, 24) X(xmm9, 25) X(xmm10, 26) X(xmm11, 27) \
  X(xmm12, 28) X(xmm13, 29) X(xmm14, 30)

#define AS_BIT(name, number) | REGISTER_BIT(number)
_Static_assert((0 VOLATILE_WORDS(AS_BIT)) == VOLATILE_WORD_REGISTERS &&
               (0 PRESERVED_WORDS(AS_BIT)) == PRESERVED_REGISTERS &&
               (0 FLOATS(AS_BIT)) == FLOAT_REGISTERS, "these are the allocator's registers");

#define SAVED(number) "qword ptr [rsp + 8 + %c[saved] + 8 * " #number "]"
#define SAVE_WORD(name, number) "mov " SAVED(number) ", " #name "\n"
#define SAVE_FLOAT(name, number) "movsd " SAVED(number) ", " #name "\n"
#define RESTORE_WORD(name, number) "mov " #name ", " SAVED(number) "\n"
#define RESTORE_FLOAT(name, number) "movsd " #name ", " SAVED(number) "\n"

ROUTINE(void routine_save_words(void), CALLED VOLATILE_WORDS(SAVE_WORD) "ret\n")
ROUTINE(void routine_save_all(void), CALLED VOLATILE_WORDS(SAVE_WORD) FLOATS(SAVE_FLOAT) "ret\n")
ROUTINE(void routine_restore_words(void), CALLED VOLATILE_WORDS(RESTORE_WORD) "ret\n")
ROUTINE(void routine_restore_all(void), CALLED
  VOLATILE_WORDS(RESTORE_WORD) FLOATS(RESTORE_FLOAT) "ret\n")

// A stub calls this through a word that has the Code after it; see jit/x64/exits.c. The stub's last
// four bytes are the distance to that word. exit_take() gives zero to go on, a Step to leave with,
// or EXIT_TO_TYPED_CALL.
ROUTINE(void routine_exit(void), CALLED
  VOLATILE_WORDS(SAVE_WORD) PRESERVED_WORDS(SAVE_WORD) FLOATS(SAVE_FLOAT)
  "lea rdi, [rsp + 8]\n"
  "mov rdx, [rsp]\n"
  "movsxd rsi, dword ptr [rdx - 4]\n"
  "mov rsi, [rdx + rsi + 8]\n"
  "mov rcx, rbx\n"
  "mov r8, [rdi + %c[words]]\n"
  PUSH(rbp)
  "mov rbp, rsp\n"
  "call exit_take\n"
  POP(rbp)
  "test eax, eax\n"
  "jz routine_restore_all\n"
  POP(rdx)
  "js routine_leave\n"
  "mov rdi, [rsp + %c[words]]\n"
  DROP_FRAME
  "jmp typed_call_take_over\n")

// clang-format on
