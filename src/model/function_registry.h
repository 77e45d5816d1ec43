// Feedback names the functions that a site has called by their callee ids, and holds no count on
// their scripts, which may since have been freed. When the compiler wants to inline one, it must
// get from the id to the function. The registry is that map. It is weak: it keeps nothing alive,
// and a function leaves it when its script is destroyed.
#pragma once

#include "model/script.h"

// Lets function_registry_retain() find `info`. Out of memory it does nothing, and the function is
// only never inlined or visited.
void function_registry_add(FunctionInfo *info);

// The function with this id, with a count on its script for the caller; NULL if it is gone.
FunctionInfo *function_registry_retain(CalleeId id);

// Every function that has machine code is among those that this visits. No script is destroyed
// meanwhile, and `visit` may not use the registry.
void function_registry_visit(void (*visit)(FunctionInfo *info));

// Undoes one function_pin() of the function with this id, which may have gone since.
void function_registry_unpin(CalleeId id);

// For a script that is being destroyed: forgets `info` and frees its machine code.
void function_registry_forget(FunctionInfo *info);
