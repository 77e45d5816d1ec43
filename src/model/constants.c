// A script keeps the atoms among its constants for as long as it lives, even if the bytecode that
// has them is flushed. An isolate that holds the script needs no counts of its own on them.
#include "model/constants.h"

#include "base/counters.h"
#include "model/runtime.h"

// The script pays for an atom whether or not it is the first to want it, so that its size does not
// depend on what else the process has loaded.
static String *hold_atom(Script *script, uint32_t index, const char *bytes, size_t length,
                         uint32_t hash) {
  uint32_t count_before = script->atoms.count;
  String *atom = index < ATOM_CONSTANT_LIMIT ? atom_intern(&script->atoms, bytes, length, hash)
                                             : atom_find(&script->atoms, bytes, length, hash);
  if (script->atoms.count == count_before) return atom;
  if (script->is_complete) {
    ADD_RELAXED(script->owner.growth_bytes, (ptrdiff_t)atom_size_bytes(length));
  } else {
    script->owner.size_bytes += atom_size_bytes(length);
  }
  return atom;
}

String *script_constant(Script *script, uint32_t index, const char *bytes, size_t length,
                        uint32_t hash) {
  if (length <= SHORT_STRING_LENGTH && !runtime.command.only_stores_scripts) {
    if (script->is_complete) runtime_lock(LOCK_SCRIPTS);
    String *atom = hold_atom(script, index, bytes, length, hash);
    if (script->is_complete) runtime_unlock(LOCK_SCRIPTS);
    if (atom) return atom;
    counter_increment(COUNTER_ATOMS_DEFERRED);
  }
  return script_string(script, bytes, length, hash);
}
