// Metamethods that are called directly, or inlined, instead of through operation_start(). The frame
// is where the VM would have put it and has the same link, so if the code exits inside the
// metamethod, the interpreter can return from it and finish the instruction.
#pragma once

#include "jit/builder/builder.h"

// Takes from the current path the cases in which the instruction is one call of a metamethod. The
// path goes on with the others, if there can be any.
void build_metamethod(const Context *c);

// Requires that the table's __call is a Lua function, and returns that closure.
Node *find_call_metamethod(const Context *c, Node *table);

// The feedback that lists the Lua functions which the instruction has called as metamethods.
static inline const JobSite *metamethod_site(const Context *c) {
  static const JobSite empty = {0};
  const JobSite *sites = c->frame->function->metamethod_sites;
  return sites ? &sites[c->pc] : &empty;
}

static inline bool has_called_metamethod(const Context *c) { return metamethod_site(c)->count; }
