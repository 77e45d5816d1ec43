// What the two files that make plans share: describing operands, routes and results.
#pragma once

#include "model/plans.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/types.h"

// A plan that is being made.
typedef struct Draft {
  ForeignPlan plan;
  bool is_refused;
  Userdata *subject_type;
} Draft;

// A type, and the route to it from the subject's.
typedef struct Reached {
  Userdata *type;
  Route route;
} Reached;

static inline void draft_require(Draft *draft, bool holds) { draft->is_refused |= !holds; }

// Makes operand `index`, whose type is that, the subject.
Reached draft_start(Draft *draft, int index, Userdata *type);

// The step must lead to a type.
Reached draft_step(Draft *draft, Reached from, int step);

// Guards a value by its tag and key alone. C data gets the source that suits its kind.
PlannedOperand *draft_operand(Draft *draft, int index, Value value);

// The same for a value that must be a number, of Lua's or boxed, and is taken as an integer.
void draft_integer(Draft *draft, int index, Value value);

// The same for one that must give an address. Returns what it points to, or NULL if that has no
// type.
Userdata *draft_address(Draft *draft, int index, Value value);

// The same for one that is converted to the type `to`.
PlannedOperand *draft_conversion(Draft *draft, int index, Value value, Reached to, Conversion how);

// Says that operand `index`, which points to `own`, is known to suit a pointer to `wanted`. If the
// keys do not show that, the code checks that they are one type.
void draft_compatible(Draft *draft, int index, const Userdata *own, Reached wanted);

// Whether it is made from a struct, a union or an enum, which no key identifies for certain.
bool foreign_is_nominal(const Userdata *type);

// The result is C data of that form and type.
void draft_result(Draft *draft, ForeignForm form, Reached type);

// The result is what foreign_load() gives for the type.
void draft_loaded_result(Draft *draft, Reached type);

// Whether the site has the plan now.
bool draft_record(const Draft *draft, const Bytecode *bytecode, uint32_t pc);
