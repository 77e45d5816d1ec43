// Records plans (model/plans.h) for the instructions and calls that meet C data.
//
// A plan is made before the work is done, from the types alone. It is made only if the work is sure
// to succeed for all operands with those keys, or to fail in a way that the builder tests for. So
// these files must follow the rules of the operators and the conversions, and where they are in any
// doubt they make no plan. The instruction is then marked as generic, and the VM runs it.
#pragma once

#include "model/builtins.h"
#include "model/plans.h"
#include "vm/foreign/data.h"

// Whether the instruction at L->pc has a plan for these operands, in the order of the source, but
// that a test has its register first. One of the first two is C data, and the third is what a store
// stores. This may collect and throw.
bool plan_operator(lua_State *L, const Bytecode *bytecode, const Value operands[static 3]);

// The same for a call of C data, whose arguments end at `top`. This only reads, so the interpreter
// need not save its state.
bool plan_call_of_data(const Bytecode *bytecode, uint32_t pc, const Value *callee,
                       const Value *top);

// For the running function of `apolune.ffi`, before it looks at its arguments.
void plan_builtin(lua_State *L, PlanKind kind);

// Whether a read from `receiver` has missed only because that is a namespace, in which this isolate
// has yet to find the symbol. Later reads will not miss, so the site is not generic.
bool plan_finds_symbol(const Feedback *site, Value receiver);

// The type that an argument of `apolune.ffi` names, if the isolate has that text in its cache.
Userdata *foreign_cached_type(Isolate *isolate, String *text);
