// Metamethods that are called directly, or inlined, instead of through operation_start(). The frame
// is where the VM would have put it and has the same link, so if the code exits inside the
// metamethod, the interpreter can return from it and finish the instruction.
#pragma once

#include "jit/builder/builder.h"

// Takes from the current path the cases in which the instruction is one call of a metamethod. The
// path goes on with the others, if there can be any.
void build_metamethod(const Context *c);

// Finds the two operands, as the source wrote them. Returns false for an instruction whose
// metamethods are too rare to be worth code of their own, and are left to the VM.
bool find_metamethod_operands(const Context *c, Operand *left, Operand *right);

// Requires that `metatable` has a Lua function for the instruction, and ends the path with its
// call.
void build_metamethod_of(const Context *c, Node *metatable, Operand left, Operand right);

// Requires that `metatable` has a Lua function for __call or __new, and returns that closure.
Node *find_call_metamethod(const Context *c, Node *metatable, Event event);

// The feedback that lists the Lua functions which the instruction has called as metamethods.
static inline const JobSite *metamethod_site(const Context *c) {
  static const JobSite empty = {0};
  const JobSite *sites = c->frame->function->metamethod_sites;
  return sites ? &sites[c->pc] : &empty;
}

static inline bool has_called_metamethod(const Context *c) { return metamethod_site(c)->count; }
