// Vectorising makes the body of a fast loop from operations on *vectors*, each of which does for
// several iterations what one node of the original does for one. Each iteration has a *lane* of
// every vector, and gets the very operations that it would have got alone, so its results are the
// same to the bit.
//
// What does change is the order of accesses among neighbouring iterations. So the fast loop runs
// only if the streams do not overlap in a way that would show that.
#pragma once

#include "jit/versioning/plan.h"

typedef struct Vectors Vectors;

// NULL if the plan's iteration cannot be done in lanes, or would need more than `register_count`
// vectors at once.
Vectors *vectors_plan(const Plan *plan, int lane_count, int register_count);

// Goes to `leaving`, with `variables`, if the streams overlap during the next `count` iterations.
void add_overlap_tests(Construction *b, const Vectors *v, Node *count, Node **variables,
                       Meeting *leaving);

// Makes the vectors that do not change. Returns the loop's variables, with a vector of zeros in the
// place of each that accumulates.
Node **add_vector_prologue(Construction *b, Vectors *v, Node *const *variables);

// Takes such variables as they are before the group, and returns them as they are after it.
Node **add_vector_group(Construction *b, const Vectors *v, const Group *group, Node **variables);

// Returns the ordinary variables, given those before the prologue and the latest of the others.
Node **add_vector_epilogue(Construction *b, const Vectors *v, Node *const *before,
                           Node *const *latest);
