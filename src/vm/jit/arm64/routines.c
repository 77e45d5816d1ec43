// The routines for arm64: the machine code that all compiled code shares, to enter, to leave, to
// call C and to take an exit. They are assembly inside C so that they get their offsets from the
// structs.
//
// The C stack under machine code is:
//
//     x19 to x28                   of the caller of routine_enter()
//     its x29 and return address   <- x29, but while a routine calls C
//     MachineFrame                 <- sp in compiled code, at every instruction
//
// So one rule, from x29, unwinds all compiled code. Every routine's table leads straight to the
// caller of routine_enter(), past the compiled code, so an exception needs no table for that.
//
// A routine that is called may change any register that the allocator hands out, unless its job is
// to keep them. One that can end in a Step returns it in w0 with the sign flag set, and its caller
// jumps to routine_leave: so every call is matched by a return, as the processor predicts.
#include <elf.h>

#include "jit/arm64/conventions.h"
#include "jit/target.h"
#include "model/script.h"
#include "vm/c_call.h"
#include "vm/jit/routines.h"

_Static_assert(FRAME_BASE == X19 && ROOT == X20 && THREAD == X21 && CODE_SPACE == X22 &&
                   INTEGER_TAG == X27 && TABLE_TAG == X28 && COUNT == X0 && SCRATCH == X16 &&
                   OTHER_SCRATCH == X17 && DOUBTS == X17,
               "the assembly names these registers");
_Static_assert(offsetof(MachineFrame, words) == 0 && offsetof(Value, as) == 0 &&
                   offsetof(Value, tag) == 8 && sizeof(Value) == 16 && STEP_NONE == 0,
               "the assembly has these numbers");
_Static_assert(VARIANT_PLAIN == 0 && VARIANT_COUNTING == 1,
               "each of these, times LUA_MASKCOUNT, is the mask that it serves");
_Static_assert(sizeof(MachineFrame) % 16 == 0, "sp is always aligned");

// DW_CFA_def_cfa, from x29. Then DW_CFA_offset for x29, x30 and x19 to x28.
#define SAVED_AT(which, words_below) 0x80 | (which), words_below
const UnwindRule compiled_code_unwind_rule = {
    EM_AARCH64, .return_address_column = X30,
    .instructions = {0x0c, X29, 96, SAVED_AT(X29, 12), SAVED_AT(X30, 11), SAVED_AT(19, 10),
                     SAVED_AT(20, 9), SAVED_AT(21, 8), SAVED_AT(22, 7), SAVED_AT(23, 6),
                     SAVED_AT(24, 5), SAVED_AT(25, 4), SAVED_AT(26, 3), SAVED_AT(27, 2),
                     SAVED_AT(28, 1)}};

static uint32_t instruction_at(const char *address) {
  uint32_t instruction;
  memcpy(&instruction, address, sizeof instruction);
  return instruction;
}

static const char *destination_of(const char *jump) {
  return jump + arm64_jump_distance(instruction_at(jump));
}

// Each return site follows its marker; see place_site().
ReturnSite return_site_at(const char *return_address) {
  uint32_t marker = instruction_at(return_address - INSTRUCTION_BYTES);
  return (ReturnSite){(marker >> MARKER_PC_SHIFT) % (1U << MARKER_PC_BITS),
                      (marker >> MARKER_VARIANT_SHIFT) % (1U << MARKER_VARIANT_BITS)};
}

// The instruction before that marker is a jump to the stub.
const char *return_site_stub(const char *return_address) {
  return destination_of(return_address - 2 * INSTRUCTION_BYTES);
}

// See jit/arm64/exits.c.
const Code *exit_stub_code(const char *stub) {
  return ((const Code *const *)destination_of(stub))[-1];
}

#ifdef __SANITIZE_THREAD__
// ThreadSanitizer does not see the stores of machine code, so here C makes both of them.
__attribute__((used)) int routine_call_c_visibly(lua_State *L, lua_CFunction function) {
  return c_call_run(L, function);
}
#endif

// clang-format off

// ---- Notation ----

// The assembly can say `.Lname` for each of these numbers.
#define NUMBERS(X)                                               \
  X(words,           sizeof(MachineFrame))                       \
  X(saved,           LOCATION_FIRST_REGISTER * sizeof(uint64_t)) \
  X(top,             offsetof(lua_State, top))                   \
  X(base,            offsetof(lua_State, base))                  \
  X(isolate,         offsetof(lua_State, isolate))               \
  X(stack_limit,     offsetof(lua_State, stack_limit))           \
  X(pc,              offsetof(lua_State, pc))                    \
  X(transfer_count,  offsetof(lua_State, transfer_count))        \
  X(hook_mask,       offsetof(lua_State, hook_mask))             \
  X(hooked_frame,    offsetof(lua_State, hooked_frame))          \
  X(interrupts,      offsetof(Isolate, interrupts))              \
  X(code_space,      offsetof(Isolate, code_space))              \
  X(next_thread,     offsetof(Isolate, next_thread))             \
  X(is_reading,      offsetof(Isolate, is_reading))              \
  X(requested_step,  offsetof(Isolate, requested_step))          \
  X(info,            offsetof(Closure, info))                    \
  X(entries,         offsetof(FunctionInfo, tiering.entries))    \
  X(function,        offsetof(CClosure, function))               \
  X(slack,           STACK_SLACK * sizeof(Value))                \
  X(c_room,          LUA_MINSTACK * sizeof(Value))               \
  X(mask_count,      LUA_MASKCOUNT)                              \
  X(site_shift,      LINK_SITE_SHIFT)                            \
  X(variant_shift,   MARKER_VARIANT_SHIFT)                       \
  X(variant_bits,    MARKER_VARIANT_BITS)                        \
  X(tag_nil,         TAG_NIL)                                    \
  X(tag_integer,     TAG_INTEGER)                                \
  X(tag_table,       TAG_TABLE)                                  \
  X(tag_closure,     TAG_CLOSURE)                                \
  X(tag_c_function,  TAG_C_FUNCTION)                             \
  X(tag_c_closure,   TAG_C_CLOSURE)                              \
  X(step_call,       STEP_CALL)                                  \
  X(step_return,     STEP_RETURN)                                \
  X(step_c_returned, STEP_C_RETURNED)
#define AS_DEFINITION(name, value) __asm__ volatile(".set .L" #name ", %c0" : : "i"(value));

// Where branch targets are enforced, a veneer may only jump to this instruction.
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define LANDING "bti c\n"
#else
#define LANDING
#endif

#define FUNCTION(name, text)                                                     \
  __asm__ volatile(".pushsection .text.routines, \"ax\"\n" ".balign 32\n"        \
                   ".globl " #name "\n" ".hidden " #name "\n"                    \
                   ".type " #name ", %function\n" #name ":\n" ".cfi_startproc\n" \
                   text                                                          \
                   ".cfi_endproc\n" ".size " #name ", . - " #name "\n" ".popsection\n");

// The registers of the caller of routine_enter(), in pairs, with their distances from x29.
#define PRESERVED_PAIRS(X) \
  X(x19, x20, 16) X(x21, x22, 32) X(x23, x24, 48) X(x25, x26, 64) X(x27, x28, 80)
#define NOTE_PAIR(first, second, at) \
  ".cfi_offset " #first ", " #at " - 96\n" ".cfi_offset " #second ", " #at " - 88\n"
#define PUSH_PAIR(first, second, at) \
  "stp " #first ", " #second ", [sp, " #at "]\n" NOTE_PAIR(first, second, at)
#define POP_PAIR(first, second, at)              \
  "ldp " #first ", " #second ", [sp, " #at "]\n" \
  ".cfi_restore " #first "\n" ".cfi_restore " #second "\n"

// Any function but routine_enter() starts inside the frame.
#define ROUTINE(name, text)                                                                \
  FUNCTION(name, ".cfi_def_cfa x29, 96\n" NOTE_PAIR(x29, x30, 0) PRESERVED_PAIRS(NOTE_PAIR) \
                 LANDING text)

// Runs `call` under a frame record, from which a profiler that follows frame pointers learns what
// code has called the routine. sp starts `depth` bytes below x29, and is left below the record.
#define WITH_RECORD(depth, call)                          \
  "stp x29, x30, [sp, -16]!\n"                            \
  "mov x29, sp\n" ".cfi_def_cfa_offset 112 + " depth "\n" \
  call                                                    \
  "ldp x29, x30, [sp]\n" ".cfi_def_cfa_offset 96\n"

// Runs `call` with the machine frame off the stack: the C that it reaches may run Lua, and so
// machine code again, to any depth.
#define WITHOUT_WORDS(call) \
  "mov sp, x29\n"           \
  WITH_RECORD("0", call)    \
  "sub sp, x29, .Lwords\n"

// Leaves the top in x0.
#define STORE_FRAME           \
  "add x0, x19, x0, lsl 4\n"  \
  "str x19, [x21, .Lbase]\n"  \
  "str x0, [x21, .Ltop]\n"
#define LOAD_FRAME            \
  "ldr x19, [x21, .Lbase]\n"  \
  "ldr x0, [x21, .Ltop]\n"    \
  "sub x0, x0, x19\n"         \
  "asr x0, x0, 4\n"
// For a jump to a function's entry, with nothing known about its arguments; see jit/doubts.h.
#define DOUBT_EVERYTHING "mov w17, -1\n"
#define SET_STEP(step) "str x21, [x20, .Lnext_thread]\n" "mov w0, .L" #step "\n"
#define RETURN_STEP(step) SET_STEP(step) "tst w0, w0\n" "ret\n"

// Loads into x3 the variant of the machine code that the frame at x19 returns to; see place_site().
#define LOAD_CALLER_VARIANT                \
  "ldur x3, [x19, -8]\n"                   \
  "add x3, x22, x3, lsr #.Lsite_shift\n"   \
  "ldur w3, [x3, -4]\n"                    \
  "ubfx w3, w3, .Lvariant_shift, .Lvariant_bits\n"

#define DROP_FRAME                                         \
  "mov sp, x29\n" ".cfi_def_cfa sp, 96\n"                  \
  PRESERVED_PAIRS(POP_PAIR)                                \
  "ldp x29, x30, [sp], 96\n" ".cfi_def_cfa_offset 0\n"     \
  ".cfi_restore x29\n" ".cfi_restore x30\n"
#define LEAVE DROP_FRAME "ret\n"

// Calls the C function in x17, and starts reading shared tables again; see heap/readers.h. Compiled
// code has cleared `is_reading` already. Whoever uses this must look at the interrupts next.
#ifdef __SANITIZE_THREAD__
#define CALL_WITHOUT_READING "mov x0, x21\n" "mov x1, x17\n" "bl routine_call_c_visibly\n"
#else
#define CALL_WITHOUT_READING \
  "mov x0, x21\n" "blr x17\n" "mov w1, 1\n" "strb w1, [x20, .Lis_reading]\n"
#endif

// Copies the value just below `from` to the slot just below `to`, and spares the link there.
#define COPY_VALUE(to, from)       \
  "ldur x4, [" #from ", -16]\n"    \
  "ldurb w5, [" #from ", -8]\n"    \
  "stur x4, [" #to ", -16]\n"      \
  "sturb w5, [" #to ", -8]\n"

#define RUN_OPERATION(function)                      \
  "mov x0, x21\n"                                    \
  WITHOUT_WORDS("bl " #function "\n")                \
  "and x0, x0, 0xff\n"                               \
  "ldr x19, [x21, .Lbase]\n"                         \
  "ret\n"

// Each pair has the Register of its first, which is its place among the frame's saved words.
#define VOLATILE_WORDS(X)                                                                 \
  X(x0, x1, 0) X(x2, x3, 2) X(x4, x5, 4) X(x6, x7, 6) X(x8, x9, 8) X(x10, x11, 10)        \
  X(x12, x13, 12) X(x14, x15, 14)
#define PRESERVED_WORDS(X) X(x23, x24, 23) X(x25, x26, 25)
#define FLOATS(X)                                                                         \
  X(d0, d1, 32) X(d2, d3, 34) X(d4, d5, 36) X(d6, d7, 38) X(d16, d17, 48) X(d18, d19, 50) \
  X(d20, d21, 52) X(d22, d23, 54) X(d24, d25, 56) X(d26, d27, 58) X(d28, d29, 60)

#define AS_BITS(first, second, number) | REGISTER_RANGE(number, (number) + 2)
_Static_assert((0 VOLATILE_WORDS(AS_BITS)) == VOLATILE_WORD_REGISTERS &&
               (0 PRESERVED_WORDS(AS_BITS)) == PRESERVED_REGISTERS &&
               (0 FLOATS(AS_BITS)) == FLOAT_REGISTERS, "these are the allocator's registers");

// A pair cannot reach that far from sp, so these go by x16.
#define FIND_SAVED "add x16, sp, .Lsaved\n"
#define SAVE(first, second, number) "stp " #first ", " #second ", [x16, 8 * " #number "]\n"
#define RESTORE(first, second, number) "ldp " #first ", " #second ", [x16, 8 * " #number "]\n"

// This is never called. Only assembly that is inside a function can be given numbers, and the
// routines go to a section of their own from there.
__attribute__((used)) static void define_routines(void) {
NUMBERS(AS_DEFINITION)

// ---- Entering and leaving ----

FUNCTION(routine_enter,
  LANDING
  "stp x29, x30, [sp, -96]!\n" ".cfi_def_cfa_offset 96\n" NOTE_PAIR(x29, x30, 0)
  PRESERVED_PAIRS(PUSH_PAIR)
  "mov x29, sp\n" ".cfi_def_cfa x29, 96\n"
  "sub sp, sp, .Lwords\n"
  "mov x21, x0\n"
  "ldr x20, [x21, .Lisolate]\n"
  "ldr x22, [x20, .Lcode_space]\n"
  "mov x27, .Ltag_integer\n"
  "mov x28, .Ltag_table\n"
  LOAD_FRAME
  DOUBT_EVERYTHING
  "br x1\n")

// Here every routine makes its own link in the chain of frame pointers, and needs no more room.
FUNCTION(routine_enter_for_tools, LANDING "b routine_enter\n")

ROUTINE(routine_leave, LEAVE)
ROUTINE(routine_leave_to_call, STORE_FRAME SET_STEP(step_call) LEAVE)
ROUTINE(routine_leave_to_return, STORE_FRAME SET_STEP(step_return) LEAVE)

// Takes the number of slots in x1. Sets the zero flag if it fails.
ROUTINE(routine_grow_stack,
  STORE_FRAME
  "mov x0, x21\n"
  WITHOUT_WORDS("bl vm_try_grow_stack\n")
  "tst w0, 0xff\n"
  "str x21, [x20, .Lnext_thread]\n"
  LOAD_FRAME
  "ret\n")

// ---- Calls ----

// The protocol of vm/c_call.h.
// Takes the function's address in x17. If the link changes meanwhile, the function has marked a
// slot to close or the caller has been handed to the interpreter, and the driver goes on.
ROUTINE(routine_call_c,
  STORE_FRAME
  "ldr x1, [x21, .Lstack_limit]\n"
  "add x0, x0, .Lc_room\n"
  "cmp x0, x1\n"
  "b.hi .Lneeds_room\n"
  "sub x0, x0, x19\n"
  "mov x1, .Lslack\n"
  "cmp x0, x1\n"
  "b.hi .Lneeds_room\n"
  "ldur x24, [x19, -8]\n"
  WITHOUT_WORDS(CALL_WITHOUT_READING)
  "tbnz w0, 31, .Lis_negative\n"
".Lhas_count:\n"
  "ldr x19, [x21, .Lbase]\n"
  "ldur x1, [x19, -8]\n"
  "eor x24, x24, x1\n"
  "ldr w1, [x20, .Linterrupts]\n"
  "orr x24, x24, x1\n"
  "ldrb w2, [x21, .Lhook_mask]\n"
  "orr x1, x24, x2\n"
  "cbnz x1, .Lmay_need_driver\n"
".Lmoves_results:\n"
  "ldr x1, [x21, .Ltop]\n"
  "subs w0, w0, 1\n"
  "b.ne .Lnot_one_result\n"
  COPY_VALUE(x19, x1)
  "ret\n"

// The last comparison leaves the sign flag clear.
".Lnot_one_result:\n"
  "mov w2, .Ltag_nil\n"
  "sturb w2, [x19, -8]\n"
  "sxtw x0, w0\n"
  "sub x2, x1, x0, lsl 4\n"
  "mov x3, x19\n"
".Lnext_result:\n"
  "cmp x2, x1\n"
  "b.hi .Lresults_moved\n"
  COPY_VALUE(x3, x2)
  "add x2, x2, 16\n"
  "add x3, x3, 16\n"
  "b .Lnext_result\n"
".Lresults_moved:\n"
  "ret\n"

".Lneeds_room:\n"
  RETURN_STEP(step_call)
// With no Step requested, the same word is a count of no results.
".Lis_negative:\n"
  "ldr w0, [x20, .Lrequested_step]\n"
  "str wzr, [x20, .Lrequested_step]\n"
  "tst w0, w0\n"
  "b.eq .Lhas_count\n"
  "ret\n"
// The code goes on if the only news is a hook that it already suits. The link is then still its
// own. While a hook runs, no more than its count matters.
".Lmay_need_driver:\n"
  "cbnz x24, .Lneeds_driver\n"
  "ldr w1, [x21, .Lhooked_frame]\n"
  "and w3, w2, .Lmask_count\n"
  "cmp w1, 0\n"
  "csel w2, w3, w2, ne\n"
  LOAD_CALLER_VARIANT
  "mov w1, .Lmask_count\n"
  "mul w3, w3, w1\n"
  "cmp w2, w3\n"
  "b.eq .Lmoves_results\n"
// The function may have passed a safepoint at which the calling code was forgotten and freed, which
// changes the link. So this path does not return to that code.
".Lneeds_driver:\n"
  "str w0, [x21, .Ltransfer_count]\n"
  SET_STEP(step_c_returned)
  "b routine_leave\n")

ROUTINE(routine_call_other,
  "ldur x17, [x19, -16]\n"
  "ldurb w1, [x19, -8]\n"
  "cmp w1, .Ltag_c_function\n"
  "b.eq routine_call_c\n"
  "cmp w1, .Ltag_c_closure\n"
  "b.ne .Lis_no_function\n"
  "ldr x17, [x17, .Lfunction]\n"
  "b routine_call_c\n"
".Lis_no_function:\n"
  STORE_FRAME
  RETURN_STEP(step_call))

// It goes to the entry for its caller's variant, which it loads with acquire.
ROUTINE(routine_call_metamethod,
  LOAD_FRAME
  "ldurb w1, [x19, -8]\n"
  "cmp w1, .Ltag_closure\n"
  "b.ne routine_leave_to_call\n"
  LOAD_CALLER_VARIANT
  "ldur x16, [x19, -16]\n"
  "ldr x16, [x16, .Linfo]\n"
  "add x16, x16, x3, lsl 2\n"
  "add x16, x16, .Lentries\n"
  "ldar w16, [x16]\n"
  "add x16, x22, x16\n"
  DOUBT_EVERYTHING
  "br x16\n")

// Takes the return site in x1 and the pc in x2.
ROUTINE(routine_operate,
  "str x19, [x21, .Lbase]\n"
  "str w2, [x21, .Lpc]\n"
  RUN_OPERATION(operation_start))

ROUTINE(routine_resume_operation, STORE_FRAME RUN_OPERATION(operation_resume))

// Takes the event in x1 and the pc in x2. With a Step it leaves by itself, since its caller may be
// gone.
ROUTINE(routine_announce,
  "str x19, [x21, .Lbase]\n"
  "str w2, [x21, .Lpc]\n"
  "mov x0, x21\n"
  "mov x2, x30\n"
  WITHOUT_WORDS("bl event_announce\n")
  "cbnz w0, routine_leave\n"
  "ldr x19, [x21, .Lbase]\n"
  "ret\n")

// ---- Keeping registers ----

ROUTINE(routine_save_words, FIND_SAVED VOLATILE_WORDS(SAVE) "ret\n")
ROUTINE(routine_save_all, FIND_SAVED VOLATILE_WORDS(SAVE) FLOATS(SAVE) "ret\n")
ROUTINE(routine_restore_words, FIND_SAVED VOLATILE_WORDS(RESTORE) "ret\n")
ROUTINE(routine_restore_all, FIND_SAVED VOLATILE_WORDS(RESTORE) FLOATS(RESTORE) "ret\n")

// Takes the Code in x17, and the end of the stub in x30; see jit/arm64/exits.c. exit_take() gives
// zero to go on, a Step to leave with, or EXIT_TO_TYPED_CALL.
ROUTINE(routine_exit,
  FIND_SAVED VOLATILE_WORDS(SAVE) PRESERVED_WORDS(SAVE) FLOATS(SAVE)
  "mov x0, sp\n"
  "mov x1, x17\n"
  "mov x2, x30\n"
  "mov x3, x19\n"
  "mov x4, x21\n"
  WITH_RECORD(".Lwords", "bl exit_take\n")
  "add sp, sp, 16\n"
  "cmp w0, 0\n"
  "b.eq routine_restore_all\n"
  "b.mi routine_leave\n"
  "mov x0, x21\n"
  DROP_FRAME
  "b typed_call_take_over\n")
}

// clang-format on
