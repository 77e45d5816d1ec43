// The interpreter of a process that compiles nothing. It keeps its inline caches, but leaves out
// the feedback that only the compiler reads, takes no samples and looks for no machine code.
#define SERVES_COMPILER false
#define INTERPRETER interpret_alone
#include "vm/interpreter_loop.h"
