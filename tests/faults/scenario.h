// A scenario is a function in scenarios.lua. It prepares, and returns an action and a check that is
// told whether the action succeeded. Faults strike only the action.
//
// In each trial the action must succeed, or raise the error for what was refused. Then the heap
// must be sound, the check must pass, the whole scenario must succeed in a new state, and no more
// memory may be left after closing than with no fault.
#pragma once

#include "base/memory.h"
#include "faults/injection.h"

typedef struct Scenario {
  const char *name;
  const char *options;  // added to APOLUNE_OPTIONS
  // Faults may instead strike the opening of the state and its libraries: as the process's first,
  // or once the libraries' shapes exist.
  enum { ACTION, OPENING, FIRST_OPENING } target;
  // By kind: whether the fault must strike, and whether it must then give an error at least once or
  // never.
  enum { NOT_TRIED, CARRIES_ON, CAN_FAIL } expected[FAULT_KIND_COUNT];
  MemoryKind kept_kind;  // that it rightly leaves until the process ends, if any
  const char *counter;   // that the trial with no fault must raise, or NULL
} Scenario;

void scenario_test(void **state);

#define SCENARIO_TEST(name, ...)                                         \
  {                                                                      \
    #name, scenario_test, NULL, NULL, &(Scenario) { #name, __VA_ARGS__ } \
  }
