// How a function is found to be unused at no cost to its calls. From time to time it is *retired*:
// `callable` and `tiering.entries` are cleared, so its next call takes the slow path, which revives
// it with its feedback and machine code. One that stays retired is flushed; see cache/ageing.h.
//
// Writer:   whoever holds LOCK_SCRIPTS. So `tiering.entries` and `tiering.code` change only through
//           this file.
// Readers:  any holder of the script, without a lock.
// Lifetime: nothing of a script is flushed until every holder has reviewed it since the retirement.
//           So what function_revive() returns lasts for an isolate until its next safepoint, or
//           while it has a frame of the function, and for any other holder until it lets go.
//           Machine code can also be forgotten (remnants.h), so only an isolate that is reading may
//           look at a function's without the lock.
#pragma once

#include "model/code.h"
#include "model/runtime.h"
#include "model/script.h"

Bytecode *function_revive_slow(FunctionInfo *info);

// The function's bytecode, now callable unless it is trapped; NULL if it has none.
static inline Bytecode *function_revive(FunctionInfo *info) {
  Bytecode *callable = LOAD_SEQ_CST(info->callable);
  return LIKELY(callable != NULL) ? callable : function_revive_slow(info);
}

// Gives `bytecode` to the function. If that has some already, frees it and returns false.
bool function_adopt(FunctionInfo *info, Bytecode *bytecode);

// Machine code makes frames for the functions that it has inlined without calling them, so it pins
// their bytecode: once for each when it is installed, while its job still holds their scripts. When
// it is freed it calls function_registry_unpin().
void function_pin(FunctionInfo *info);

// Whether this is code for a thread that runs `variant`. Of a function's code with and without
// sample points, only one kind is used at a time; see vm/profile/code_switch.h.
static inline bool code_serves(const Code *code, Variant variant) {
  return code->variant == variant && code->has_sample_points == runtime_is_profiling();
}

// The caller holds LOCK_SCRIPTS for these.

void function_revive_locked(FunctionInfo *info);

// Revives the code's function, which has bytecode. From here on any isolate may run the code.
void function_install(struct Code *code);

// Makes calls enter the newest code that serves each variant, unless that is stale.
void function_choose_entries(FunctionInfo *info);

// The calls that would run this variant are interpreted from now on.
void function_drop_entry(FunctionInfo *info, Variant variant);

// The same for every variant, and it loses all its machine code, which is returned. Isolates may
// still be in that.
struct Code *function_take_code(FunctionInfo *info);

void function_retire(FunctionInfo *info);

// Frees the machine code of a retired function, and its bytecode if that is not pinned and can be
// made again.
void function_flush(FunctionInfo *info);
