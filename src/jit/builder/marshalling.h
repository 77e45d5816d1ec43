// Marshalling moves values across a direct call (direct_calls.h): it checks each Lua argument
// against its parameter and unboxes it, and it boxes the result. The callee's Prototype says what
// to do, so built-ins and typed C functions share all of this.
//
// The checks are requirements. An argument that the ordinary function would convert, such as "2"
// for a number, fails one, and the ordinary function is then called.
#pragma once

#include "jit/builder/paths.h"
#include "model/prototype.h"

// A direct call that is being built.
typedef struct DirectCall {
  const Call *call;
  Prototype prototype;
  ExitReason reason;  // for a requirement that fails
  // The Lua arguments that have been taken, one for each parameter that takes one. Each has its
  // parameter's tag, and the payload that C would get if it is a number or a boolean.
  int taken_count;
  Operand arguments[PROTOTYPE_PARAMETER_LIMIT];
} DirectCall;

// Goes on only where the test holds. Elsewhere the ordinary function takes over.
static inline bool direct_require(const Context *c, const DirectCall *direct, Test test) {
  return require(c, test, direct->reason);
}

// ---- Arguments ----

// How many arguments the call is sure to have. If its count is not a constant, open values follow.
int fixed_argument_count(const Context *c, const Call *call);

// Checks and converts the arguments, but no more than `limit` of them. A missing one counts as nil.
void take_arguments(const Context *c, DirectCall *direct, int limit);

// The inputs of a node that calls C: a word or a float for each register. There is room for one
// more, the address of a typed function.
typedef struct CArguments {
  uint32_t count;
  Node *nodes[2 * PROTOTYPE_PARAMETER_LIMIT + 1];
} CArguments;

// Lays out the arguments that have been taken, for a C function with these parameters.
CArguments pass_arguments(const Context *c, const DirectCall *direct, const Prototype *prototype);

// The payload of an upvalue of the typed function that is being called; see model/signature.h.
Node *typed_upvalue(const Context *c, Node *closure, int index);

// ---- Results ----
// Each of these ends the call, and so the current path.

// For a result that is unboxed, as C would return it. The prototype's result type says how to box.
void give_unboxed(const Context *c, const DirectCall *direct, Node *result);

// For results that are Lua values already. Debug builds check their number against the prototype.
void give_values(const Context *c, const DirectCall *direct, int count, const Operand *results);

static inline void give_value(const Context *c, const DirectCall *direct, Operand result) {
  give_values(c, direct, 1, &result);
}

static inline void give_nothing(const Context *c, const DirectCall *direct) {
  give_values(c, direct, 0, NULL);
}

// Passes the arguments to a helper, requires that it has not failed, and gives its result.
void give_result_of_helper(const Context *c, const DirectCall *direct, Helper helper);
