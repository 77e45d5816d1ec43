// The instructions of the two `for` statements. They only step and jump; loops.h makes the loop.
//
// A generic `for` over `next` or the iterator of `ipairs` calls nothing, and walks the table
// itself.
#pragma once

#include "jit/builder/builder.h"

void build_for_prepare(const Context *c);
void build_for_loop(const Context *c);
void build_iterate_prepare(const Context *c);
void build_iterate_call(const Context *c);
void build_iterate_loop(const Context *c);
