// Where the two *tiers*, the interpreter and machine code, meet: how the interpreter reports that a
// function is hot, how control enters machine code, and how a link that returns to machine code is
// read.
#pragma once

#include "heap/readers.h"
#include "model/code_space.h"
#include "model/isolate.h"
#include "model/script.h"
#include "vm/jit/exit.h"
#include "vm/jit/routines.h"

// Sets up the isolate's sampling budget.
void tiering_open(Isolate *isolate);
void tiering_close(Isolate *isolate);

// The interpreter takes one from the isolate's budget for each call that it interprets and each
// backward jump, and calls one of these when the budget falls below zero. They never throw,
// collect or move the stack. `variant` is what the thread could run, and may be VARIANT_NONE.
void tiering_sample_call(Isolate *isolate, FunctionInfo *info, Variant variant);

// `pc` is the target of the jump, which is about to run. Returns an entry into machine code for
// the frame in that state, or 0.
uint32_t tiering_sample_loop(Isolate *isolate, FunctionInfo *info, uint32_t pc, Variant variant);

// For counting `code` that has left because the hook is nearly due. If its function has a loop to
// go back into, the first backward jump after the hook looks for that.
void tiering_note_countdown(Isolate *isolate, const Code *code);

// Archives and a compile server's offers have only plain code, which tells no observer anything.
static inline bool tiering_takes_stored_code(Variant variant) {
  return variant == VARIANT_PLAIN && !runtime_is_observed();
}

// Where a call of the function enters machine code, or 0.
static ALWAYS_INLINE uint32_t tiering_entry(const FunctionInfo *info, Variant variant) {
  return variant == VARIANT_NONE ? 0 : LOAD_ACQUIRE(info->tiering.entries[variant]);
}

// For a function that has waited in the compile queue: whether it has run since it asked. One that
// has machine code takes no samples while it runs that, and is assumed to have.
bool tiering_is_still_wanted(const FunctionInfo *info);

// For `code` that has failed a guard. Has it replaced if that happens too often.
void tiering_note_failure(Isolate *isolate, Code *code, const Exit *exit);

// Runs machine code until it needs the interpreter, and says for what, on the isolate's
// `next_thread`. `entry` is an offset in the code space, one of:
//   - a function's tiering_entry(): L->base is its frame, L->top ends its arguments. The code
//     itself checks the stack, fills in missing arguments and does VARARG_PREPARE;
//   - a loop's entry: L->base is the frame;
//   - the site of a link with LINK_MACHINE: L is as for STEP_RETURN.
static inline Step machine_run(lua_State *L, uint32_t entry) {
#if APOLUNE_HAS_JIT
  Isolate *isolate = L->isolate;
  assert(remnants_is_awake(isolate));
  // The code space may have been opened after the isolate was.
  isolate->code_space = code_space_start();
  const char *code = isolate->code_space + entry;
  Step step = runtime_is_observed() ? routine_enter_for_tools(L, code) : routine_enter(L, code);
  // Machine code stops reading shared tables while it calls a C function, and may have left before
  // it started again.
  reader_start(isolate);
  return step;
#else
  (void)L, (void)entry;
  UNREACHABLE();
#endif
}

// The index of the instruction that a Lua caller is at.
static inline uint32_t link_caller_pc(const Isolate *isolate, Link link) {
  uint32_t site = link_site(link);
  if (APOLUNE_HAS_JIT && link & LINK_MACHINE) return return_site_at(isolate->code_space + site).pc;
  return site;
}

// That of the machine code which a link with LINK_MACHINE returns to.
static inline Variant link_variant(const Isolate *isolate, Link link) {
  if (!APOLUNE_HAS_JIT) UNREACHABLE();
  return return_site_at(isolate->code_space + link_code_offset(link)).variant;
}

// Writes the slots that the caller of the frame at `base` has left unwritten, if there are any.
// They are in the frames of the functions that it has inlined. Whoever is to read or assign a
// register of any frame but the innermost must first do this for all the frames above that one.
static inline void frames_complete(const Isolate *isolate, Value *base) {
#if APOLUNE_HAS_JIT
  if (frame_link(base) & LINK_INCOMPLETE) exit_write_unwritten(isolate, base);
#else
  (void)isolate, (void)base;
#endif
}

// For a link to a frame that leaves machine code. That code may have been heeding the frame's
// breakpoints, which the interpreter must now do; see vm/traps.h.
static inline Link guard_after_machine_code(const Isolate *isolate) {
  return isolate->traps ? LINK_RETURNS_SLOWLY : 0;
}

// Makes the frame at `base` return to the interpreter, and gives its new link. Machine code assumes
// that nobody else writes its registers, so lua_setlocal() does this to all frames above the one
// that it changes.
static inline Link frame_return_to_interpreter(const Isolate *isolate, Value *base) {
  frames_complete(isolate, base);
  Link link = frame_link(base);
  Link rest = link & (((Link)1 << LINK_SITE_SHIFT) - 1) & ~(Link)LINK_MACHINE;
  link = rest | (Link)link_caller_pc(isolate, link) << LINK_SITE_SHIFT |
         guard_after_machine_code(isolate);
  frame_set_link(base, link);
  return link;
}
