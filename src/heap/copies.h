// A state's copies of the objects of an image (heap/image.h), each made as late as possible.
//
// A table starts as a *blank*: it has its address, and so its identity, but none of its contents.
// It is *filled* when something first looks inside it. That makes the closures and upvalues which
// it refers to, and a blank for each table that those refer to. So a state pays for the tables that
// it uses, and for one step beyond them.
//
// No fast path tests for a blank. It looks like an empty table whose metatable has every
// metamethod, and none that a fast path can call, so they all give up. Two kinds of code must know:
//
//   - Whatever looks for a metamethod in earnest, or hands out a metatable, fills the table first.
//   - So does whatever reads a table raw. A raw store is refused with STORE_BLANK.
//
// Invariant: a blank is never used as a metatable, never has a finalizer and is never a type.
//
// Filling stands for work that the state would have done long before, so it must be possible
// anywhere. It never collects, and what the allocator or the memory limit refuses is taken as an
// overdraft (heap/overdraft.h). It does change the table's shape, flags and metatable, so no helper
// of machine code may fill one.
#pragma once

#include "heap/heap.h"
#include "heap/image.h"

// Each function that returns a bool returns false out of memory, having changed nothing that a
// program can see.

// Ties an isolate that has no image to this one, until it closes.
bool copies_open(Isolate *isolate, HeapImage *image) MUST_CHECK;

// Says what a node with NODE_IS_GIVEN stands for. All are given before anything is copied.
bool copies_give(Isolate *isolate, Reference reference, Value value) MUST_CHECK;

// The isolate's value for a reference. The caller makes it reachable before anything can collect.
// The first may give a blank, and the second never does.
bool copies_get(Isolate *isolate, Reference reference, Value *value) MUST_CHECK;
bool copies_get_filled(Isolate *isolate, Reference reference, Value *value) MUST_CHECK;

// Copies the image's prompt nodes, and then has the finalizers among them called in their time.
// A caller that gives up between the two leaves no finalizer behind.
bool copies_make_prompt_nodes(Isolate *isolate) MUST_CHECK;
void copies_watch_finalizers(Isolate *isolate);

// This fails only if malloc() does.
bool copies_fill(Isolate *isolate, Table *blank) MUST_CHECK;

// Machine code leaves by an exit when it meets a blank, and that says nothing against the code. So
// this is told of each exit, and returns true if it is not to count as a failure.
bool copies_excuse_exit(Isolate *isolate);
