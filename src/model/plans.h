// A *plan* says what an instruction has done with C data, in terms that the compiler can follow
// with no knowledge of C's rules. It is plain data, and knows types only by their keys (foreign.h),
// so it is good in any isolate or process. vm/foreign/planning.c makes plans, and jit/builder
// builds them.
//
// Writers:  any interpreter. A plan is written whole, and then added to its site's list with
//           release. After that only the `tags` of its operands change, and they only grow.
// Readers:  any interpreter; a compile job takes a copy.
// Lifetime: that of the bytecode. A site has few, and they keep nothing alive, so they are never
//           forgotten.
#pragma once

#include "model/bytecode.h"
#include "model/foreign.h"

// ---- Routes ----

// Code cannot hold the address of a type, so it finds one by following a *route* from a type that
// it has guarded. Each step leads to one of a type's user values, or to the type of a member.
enum {
  ROUTE_END,
  ROUTE_ELEMENT,
  ROUTE_UNQUALIFIED,
  ROUTE_POINTER,
  ROUTE_NEXT_VARIANT,
  ROUTE_FIRST_MEMBER,  // plus its position
};

enum { ROUTE_LENGTH_LIMIT = 4 };

typedef struct Route {
  uint16_t steps[ROUTE_LENGTH_LIMIT];
} Route;

// ---- Operands ----

// What an operand stands for.
typedef enum {
  SOURCE_NOTHING,    // only its type matters
  SOURCE_NUMBER,     // a number of Lua's
  SOURCE_BOOLEAN,    // 0 or 1
  SOURCE_NIL,        // a null pointer
  SOURCE_LIGHT,      // a light userdata
  SOURCE_STRING,     // the address of its bytes
  SOURCE_BOXED,      // C data that is a number or an enum, of the scalar `boxed`
  SOURCE_POINTER,    // C data that is a pointer or a function: the address that it holds
  SOURCE_ARRAY,      // C data that is an array: where it is
  SOURCE_RECORD,     // the same for a struct or a union
  SOURCE_TYPE_TEXT,  // a string that names a type, which the isolate has parsed before
  SOURCE_FIELD,      // no Lua value, but one of the scalars that a PLAN_ASSIGN moves
  SOURCE_COUNT,
} OperandSource;

typedef struct PlannedOperand {
  uint64_t key;  // of its type, if it is C data or names one
  // Keys cannot tell some types apart, so some pointers convert only if what they point to is the
  // very type that this route leads to, but for qualifiers.
  Route target;
  uint16_t offset_bytes;  // of an initialiser or a field
  TagSet tags;
  uint8_t has_target;
  uint8_t form : 4;   // a ForeignForm
  uint8_t boxed : 4;  // a ForeignScalar
  uint8_t source;     // an OperandSource
  uint8_t scalar;     // the ForeignScalar that it is converted to
} PlannedOperand;

// ---- Plans ----

// The operands are in brackets. A *place* is `offset_bytes` past the address of the first, and so
// many times `size_bytes` further if the second is an index.
typedef enum {
  PLAN_LOAD,        // (receiver, key): gives what is at the place
  PLAN_STORE,       // (receiver, key, value): stores a scalar there
  PLAN_ASSIGN,      // (receiver, key, record, fields...): copies a struct there
  PLAN_ADD,         // (left, right): the subject's address, and the other's times `size_bytes`
  PLAN_SUBTRACT,    // (pointer, index): the opposite
  PLAN_DISTANCE,    // (pointer, pointer): their difference, over `size_bytes`
  PLAN_INTEGERS,    // (left, right): arithmetic on 64 bits, whose result is boxed
  PLAN_COMPARE,     // (left, right): as the plan's `scalar`
  PLAN_METAMETHOD,  // (left, right): that of the type at the end of the route
  PLAN_CALLABLE,    // (callee): the same for __call
  PLAN_CUSTOM_NEW,  // (type): the same for __new
  PLAN_CONSTRUCT,   // (type, initialisers...): a call of a type
  PLAN_CALL,        // (function, arguments...)
  // These are calls of the function of `apolune.ffi` with that name.
  PLAN_NEW,     // (type, initialisers...)
  PLAN_CAST,    // (type, value)
  PLAN_SIZEOF,  // (type): `size_bytes`
  PLAN_ISTYPE,  // (type, value): PLAN_IS_TRUE
  PLAN_STRING,  // (pointer, perhaps a length)
  PLAN_COPY,    // (pointer, pointer, length), or (pointer, string)
  PLAN_FILL,    // (pointer, length, perhaps a byte)
  PLAN_KIND_COUNT,
} PlanKind;

// The bits of a plan's `flags`.
enum {
  PLAN_IS_VOLATILE = 1 << 0,    // the place is
  PLAN_KEEPS_TYPE = 1 << 1,     // the route has led back to the type that it started from
  PLAN_HAS_METATABLE = 1 << 2,  // the type to make has, so that must lack __gc, and perhaps __new
  PLAN_FINDS_TABLE = 1 << 3,    // the __index is not a function
  PLAN_IS_TRUE = 1 << 4,
  PLAN_TAKES_VARARGS = 1 << 5,
};

enum {
  PLAN_OPERAND_LIMIT = 12,
  // Every argument of a direct call goes in a register, on either processor.
  PLAN_WORD_ARGUMENT_LIMIT = 6,
  PLAN_FLOAT_ARGUMENT_LIMIT = 8,
  PLAN_OBJECT_LIMIT_BYTES = SMALL_OBJECT_BYTES - sizeof(Userdata),
  PLANS_PER_SITE = 4,
};

// It is compared and encoded whole, so it has no padding, and what is unused is zero.
typedef struct ForeignPlan {
  uint64_t result_key;  // of the type that the route leads to, if the result is C data
  Route route;          // from the type of the subject
  uint32_t offset_bytes;
  uint32_t size_bytes;
  uint8_t kind;  // a PlanKind
  uint8_t flags;
  uint8_t subject;      // which operand
  uint8_t scalar;       // at the place, or of the result
  uint8_t result_form;  // FOREIGN_NONE if the result is no C data
  // A bit field has `bit_count` bits from `first_bit` of the smallest scalar that reaches its end.
  uint8_t first_bit;
  uint8_t bit_count;
  uint8_t operand_count;
  PlannedOperand operands[PLAN_OPERAND_LIMIT];
} ForeignPlan;

static_assert(sizeof(PlannedOperand) == 24 && offsetof(ForeignPlan, operands) == 32,
              "neither has padding");

static inline int scalar_size_bytes(ForeignScalar scalar) {
#define AS_SIZE(id, Type, ...) sizeof(Type),
  static const uint8_t sizes[] = {0, FOREIGN_SCALARS(AS_SIZE)};
#undef AS_SIZE
  return sizes[scalar];
}

// The unsigned scalar that a bit field is loaded and stored by.
static inline ForeignScalar plan_bit_window(const ForeignPlan *plan) {
  int end = plan->first_bit + plan->bit_count;
  return end <= 8    ? SCALAR_UINT8
         : end <= 16 ? SCALAR_UINT16
         : end <= 32 ? SCALAR_UINT32
                     : SCALAR_UINT64;
}

// Whether a plan from outside the process is one that the builder can take for this instruction.
bool plan_is_valid(const ForeignPlan *plan, Opcode opcode);

// ---- A site's plans ----

// Whether the site now has this plan. It has not if there was no room, or no memory.
bool plans_add(const Bytecode *bytecode, uint32_t pc, const ForeignPlan *plan);

// Copies them, oldest first, and returns how many there are.
int plans_copy(const Bytecode *bytecode, uint32_t pc, ForeignPlan plans[static PLANS_PER_SITE]);

// What they add to feedback_growth().
uint8_t plans_growth(const Bytecode *bytecode, uint32_t pc);

// For bytecode_destroy().
void plans_free(Bytecode *bytecode);
