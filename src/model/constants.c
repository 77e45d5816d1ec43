// The atoms made for unproven scripts are one process-wide debt, and a script may add to it while
// it is under that script's limit. The limit grows with the look of a real program, so a flood of
// small chunks stops early and still leaves credit for any larger one.
#include "model/constants.h"

#include "base/counters.h"
#include "model/runtime.h"

enum {
  SMALLEST_CREDIT = 2 << 10,
  FILE_CREDIT = 8 << 10,
  CREDIT_PER_BYTE = 8,
  LARGEST_SIZE_CREDIT = 12 << 10,
  SCRIPT_DEBT_LIMIT = 4 << 10,  // so that one file of data does not take it all
  // In calls and loop iterations: a little less than makes the JIT compile. One sample can fall on
  // a chunk that runs once, so none counts for more than half.
  PROVING_WORK = 512,
};

static uint32_t debt_limit(const Script *script) {
  bool is_file = script->chunk_name && script->chunk_name->bytes[0] == '@';
  return SMALLEST_CREDIT + (is_file ? FILE_CREDIT : 0) +
         MINIMUM(script->expected_bytes, LARGEST_SIZE_CREDIT / CREDIT_PER_BYTE) * CREDIT_PER_BYTE;
}

static bool may_make_atom(Script *script) {
  AtomCredit *credit = &script->atom_credit;
  if (LOAD_RELAXED(credit->is_proven)) return true;
  if (runtime.atoms.refuses_credit) return false;
  if (LOAD_RELAXED(credit->debt) >= SCRIPT_DEBT_LIMIT ||
      LOAD_RELAXED(runtime.atoms.debt) >= debt_limit(script)) {
    STORE_RELAXED(credit->has_deferred, true);
    counter_increment(COUNTER_ATOMS_DEFERRED);
    return false;
  }
  ADD_RELAXED(runtime.atoms.debt, 1);
  ADD_RELAXED(credit->debt, 1);
  return true;
}

String *script_constant(Script *script, const char *bytes, size_t length, uint32_t hash) {
  if (length <= SHORT_STRING_LENGTH) {
    String *atom = atom_find(bytes, length, hash);
    if (!atom && may_make_atom(script)) atom = atom_intern(bytes, length);
    if (atom) return atom;
  }
  return script_string(script, bytes, length, hash);
}

// Replaces string constants with atoms. This is the only change that is ever made to bytecode. It
// alters no meaning, since strings are equal by content. The old strings belong to the script, so
// any value that still refers to one keeps it valid.
static void promote(Bytecode *bytecode) {
  for (uint32_t i = 0; i < bytecode->constant_count; i++) {
    Value *constant = (Value *)&bytecode->constants[i];
    if (constant->tag != TAG_STRING || string_atom_id(constant->as.string)) continue;
    String *atom = atom_intern(constant->as.string->bytes, constant->as.string->length);
    if (!atom) continue;
    STORE_RELEASE(constant->as.string, atom);
    counter_increment(COUNTER_ATOMS_PROMOTED);
  }
}

void script_prove(Script *script) {
  AtomCredit *credit = &script->atom_credit;
  if (!LOAD_RELAXED(credit->is_proven)) {
    STORE_RELAXED(credit->is_proven, true);
    ADD_RELAXED(runtime.atoms.debt, -EXCHANGE_RELAXED(credit->debt, 0));
  }
  if (!LOAD_RELAXED(credit->has_deferred)) return;
  runtime_lock(LOCK_SCRIPTS);
  if (script_holder_count(script) == 1) {
    STORE_RELAXED(credit->has_deferred, false);
    for (uint32_t i = 0; i < script->function_count; i++) {
      if (script->functions[i]->bytecode) promote(script->functions[i]->bytecode);
    }
  }
  runtime_unlock(LOCK_SCRIPTS);
}

void script_note_sample(Script *script, uint32_t weight) {
  AtomCredit *credit = &script->atom_credit;
  if (LOAD_RELAXED(credit->work) >= PROVING_WORK ||
      ADD_RELAXED(credit->work, MINIMUM(weight, PROVING_WORK / 2)) >= PROVING_WORK) {
    script_prove(script);
  }
}
