// Hints for code that visits or frees many scripts in a row. Those have not been touched for long,
// and each is a chain of dependent loads. So such code asks for a script's head some way ahead, and
// when that has arrived, for the parts that it leads to.
#pragma once

#include "model/script.h"

// The Script, and for a short chunk its infos too. It reads nothing, so `script` may be NULL.
void script_prefetch_head(const Script *script);

// The set of its atoms, and the start of its top level's bytecode. The caller holds LOCK_SCRIPTS.
void script_prefetch_parts(const Script *script);
