// --coverage, as the rest of the VM sees it. Each script that comes from a file gets its probes
// (model/probes.h) when it is loaded, each isolate gets a sheet to count them in, and the sums are
// written when the process exits. Without the option each of these returns at once.
#pragma once

#include "model/isolate.h"
#include "model/script.h"

// False out of memory.
bool coverage_add_isolate(Isolate *isolate) MUST_CHECK;
void coverage_remove_isolate(const Isolate *isolate);

// For a complete script that no other thread has seen. It gives every function bytecode, since
// those that never run are reported too. False out of memory.
bool coverage_add_script(Script *script) MUST_CHECK;

void coverage_continue_in_child(void);

// For a library that is being unloaded.
void coverage_close(void);
