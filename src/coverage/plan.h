// The *plan* of a script says where its probes are (model/probes.h), and what each stands for in
// the source. It refers to nothing of the script, so it outlasts that and serves any later script
// with the same text.
#pragma once

#include "base/arena.h"
#include "model/probes.h"

// A *decision* is a condition or a `for` loop. Each has two outcomes.
enum { OUTCOME_COUNT = 2 };

// What it means that control has passed a probe. A line of 0 stands for none.
typedef struct ProbeMeaning {
  int32_t started_line;       // the line hook would be told of this line
  int32_t decision_line;      // a decision on this line has been made
  uint32_t decision_ordinal;  // which of that line's decisions it is
  uint32_t outcome;
} ProbeMeaning;

typedef struct PlannedFunction {
  const char *name;  // empty if the source gives it none
  int32_t line;
  uint32_t ordinal;  // which of the functions that start on that line it is
  Probe entry;
} PlannedFunction;

typedef struct CoveragePlan {
  const Probe **tables;  // by the index of a function in its script
  Probe first_probe;
  VECTOR(ProbeMeaning) meanings;      // of that probe and the following ones
  VECTOR(PlannedFunction) functions;  // all but a main chunk
} CoveragePlan;

// Every function of the script must have bytecode, with lines. The caller checks afterwards that
// the probes are below PROBE_LIMIT.
CoveragePlan coverage_plan_make(Arena *arena, const Script *script, Probe first_probe);
