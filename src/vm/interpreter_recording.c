// The interpreter of a process that compiles. A build without the JIT has no use for it.
#include "vm/interpreter.h"

#if APOLUNE_HAS_JIT
#define INTERPRETER interpret_recording
#include "vm/interpreter_loop.h"
#endif
