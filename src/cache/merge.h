// Folds a new compilation into the script that the cache already has. The old script's infos and
// bytecode win, and new bytecode only fills its gaps.
//
// Whoever merges has a count on the old script, so no gap can open between the two steps. One can
// close, by a lazy compilation, and then the new bytecode is freed.
#pragma once

#include "base/allowance.h"
#include "model/script.h"

// Bytecode that waits for a function of the old script, and refers to nothing but that script.
typedef struct Filling {
  FunctionInfo *info;
  Bytecode *bytecode;
} Filling;

// All zeros is a merge with nothing to do.
typedef struct ScriptMerge {
  Filling *fillings;
  uint32_t count;
  uint32_t capacity;
} ScriptMerge;

// Takes from `made` the bytecode that `old` lacks and repoints it, after which `made` can be freed.
// Both are of the same source. False out of memory.
bool merge_prepare(ScriptMerge *merge, Script *old, Script *made) MUST_CHECK;

// The same for a top level alone, compiled against the old infos with no second script.
bool merge_prepare_top_level(ScriptMerge *merge, Script *old, Allowance *allowance) MUST_CHECK;

// Each leaves the merge empty. The first returns whether any gap was filled.
bool merge_commit(ScriptMerge *merge);
void merge_abandon(ScriptMerge *merge);

// Whether every info and string that the script's bytecode refers to is its own or an atom.
bool merge_verify(const Script *script);
