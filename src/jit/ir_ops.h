// The operations and conditions of the IR, each declared in one row. The enums, the printer's
// names, the types that the verifier checks and the operands that want a register all come from
// these rows. Their order means nothing. See docs/internals/adding-an-ir-operation.md.
#pragma once

#include "base/attributes.h"

// A word is 64 bits in a general register: an integer, an address or a tag. A vector is the graph's
// `lane_count` lanes of 64 bits, in a float register. It is never spilled, so it may not be live at
// a call or an exit, and whoever makes vectors must see that the registers suffice.
typedef enum { TYPE_NONE, TYPE_WORD, TYPE_FLOAT, TYPE_VECTOR } IrType;

// What a row says about a result or an operand.
typedef enum {
  IR_KIND_NONE,      // there is none
  IR_KIND_WORD,      //
  IR_KIND_FLOAT,     //
  IR_KIND_VECTOR,    //
  IR_KIND_ANY,       // a word or a float, or for a phi a vector; each node says which
  IR_KIND_COMPARED,  // the type that the node's condition compares
  IR_KIND_POINTER,   // a word, from which an address is formed
  IR_KIND_OPTIONAL,  // the same, or NULL
  IR_KIND_MANY,      // any number of operands, of any type
} IrKind;

enum {
  // It is in no block and gets no register. Each user builds the value where it wants it.
  IR_REMATERIALISED = 1 << 0,
  // Its result depends on its operands alone.
  IR_PURE = 1 << 1,
  // Its two operands may change places.
  IR_COMMUTES = 1 << 2,
  // It is kept even if nothing uses its result.
  IR_HAS_EFFECT = 1 << 3,
  // Its first two operands, with `scale` and `offset`, are an address.
  IR_ADDRESSES = 1 << 4,
  // It has a `condition`.
  IR_COMPARES = 1 << 5,
  // It has a `frame_state`, with which it may leave for the interpreter.
  IR_EXITS = 1 << 6,
  // It may run Lua code, after which every register and spill slot has lost its value.
  IR_RUNS_LUA = 1 << 7,
  // It is the last node of its block.
  IR_ENDS_BLOCK = 1 << 8,
  // It stands for an algorithm of the VM. Lowering writes that out, so no target meets it.
  IR_COMPOSITE = 1 << 9,
  // It may call a C function, so lowering clears the isolate's `is_reading` before it.
  IR_STOPS_READING = 1 << 10,
  // LANEWISE, or a form of it, can do it to each lane of a vector.
  IR_HAS_LANES = 1 << 14,
  // It makes, reads or is about vectors.
  IR_ON_VECTORS = 1 << 15,

  IR_IS_CALL = IR_HAS_EFFECT | IR_RUNS_LUA,
  IR_IS_LAST = IR_HAS_EFFECT | IR_ENDS_BLOCK,
};

// In the descriptions, a word in backquotes is a field of the Node, and the operands are named in
// brackets. A "count" is the number of slots from a frame's base to the top of the stack: the
// number of arguments, or one less than the number of results, which start just below the base.
//
// Every operation means the same on every processor. Integers wrap around, and floats round to
// nearest after each operation, so a target may not fuse two of them. Where a row says "must", the
// result is otherwise undefined, and whoever makes the node has to guard it.
// clang-format off
//  name             result operands         properties             description
#define IR_OPS(X) \
  X(CONSTANT,        ANY,   (NONE),          IR_REMATERIALISED,     "`integer` or `number`") \
  X(SYMBOL,          WORD,  (NONE),          IR_REMATERIALISED,     "the value that the linker gives `symbol`") \
  X(UNDEFINED,       WORD,  (NONE),          IR_REMATERIALISED,     "any bits: the payload of nil or a boolean") \
  X(BASE,            WORD,  (NONE),          IR_REMATERIALISED,     "the base of the outermost frame") \
  X(ISOLATE_FIELD,   WORD,  (NONE),          IR_REMATERIALISED,     "the address of the isolate's `field`") \
  X(STACK_WORD,      WORD,  (NONE),          IR_REMATERIALISED,     "only in a frame state: what the stack has at `stack_word`") \
  X(THREAD,          WORD,  (NONE),          0,                     "the running lua_State") \
  X(PHI,             ANY,   (MANY),          0,                     "the operand of the predecessor that ran") \
  /* Integers. */ \
  X(ADD,             WORD,  (WORD, WORD),    IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a + b") \
  X(SUBTRACT,        WORD,  (WORD, WORD),    IR_PURE | IR_HAS_LANES, "a - b") \
  X(MULTIPLY,        WORD,  (WORD, WORD),    IR_PURE | IR_COMMUTES, "a * b") \
  X(MULTIPLY_HIGH,   WORD,  (WORD, WORD),    IR_PURE | IR_COMMUTES, "the upper half of the unsigned a * b") \
  X(FLOOR_DIVIDE,    WORD,  (WORD, WORD),    IR_PURE,               "Lua's a // b; b must not be zero") \
  X(MODULO,          WORD,  (WORD, WORD),    IR_PURE,               "Lua's a % b; b must not be zero") \
  X(DIVIDE_UNSIGNED, WORD,  (WORD, WORD),    IR_PURE,               "the unsigned a / b; b must not be zero") \
  X(AND,             WORD,  (WORD, WORD),    IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a & b") \
  X(OR,              WORD,  (WORD, WORD),    IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a | b") \
  X(XOR,             WORD,  (WORD, WORD),    IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a ^ b") \
  X(SHIFT_LEFT,      WORD,  (WORD, WORD),    IR_PURE | IR_HAS_LANES, "a << b; b must be from 0 to 63") \
  X(SHIFT_RIGHT,     WORD,  (WORD, WORD),    IR_PURE | IR_HAS_LANES, "a >> b with zeros; b likewise") \
  X(SHIFT_SIGNED,    WORD,  (WORD, WORD),    IR_PURE,               "a >> b with copies of the sign; b likewise") \
  X(SWAP_BYTES,      WORD,  (WORD),          IR_PURE,               "the eight bytes in the opposite order") \
  X(COMPARE,         WORD,  (COMPARED, COMPARED), IR_PURE | IR_COMPARES, "1 if `condition` holds, else 0; not for equality of floats") \
  X(SELECT,          WORD,  (COMPARED, COMPARED, WORD, WORD), IR_PURE | IR_COMPARES, "(a, b, x, y): x if `condition` holds, else y; likewise") \
  /* Floats and conversions. */ \
  X(FLOAT_ADD,       FLOAT, (FLOAT, FLOAT),  IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a + b") \
  X(FLOAT_SUBTRACT,  FLOAT, (FLOAT, FLOAT),  IR_PURE | IR_HAS_LANES, "a - b") \
  X(FLOAT_MULTIPLY,  FLOAT, (FLOAT, FLOAT),  IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a * b") \
  X(FLOAT_DIVIDE,    FLOAT, (FLOAT, FLOAT),  IR_PURE | IR_HAS_LANES, "a / b") \
  X(FLOAT_AND,       FLOAT, (FLOAT, FLOAT),  IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a & b, bit by bit") \
  X(FLOAT_XOR,       FLOAT, (FLOAT, FLOAT),  IR_PURE | IR_COMMUTES | IR_HAS_LANES, "a ^ b, bit by bit") \
  X(FLOAT_ROOT,      FLOAT, (FLOAT),         IR_PURE | IR_HAS_LANES, "the square root") \
  X(ROUND_DOWN,      FLOAT, (FLOAT),         IR_PURE,               "the floor; the magnitude must be below 2^63, and -0.0 may give either zero") \
  X(TO_FLOAT,        FLOAT, (WORD),          IR_PURE,               "the float nearest to a signed integer") \
  X(TRUNCATE,        WORD,  (FLOAT),         IR_PURE,               "rounds toward zero; the magnitude must be below 2^63") \
  X(TO_SINGLE,       FLOAT, (FLOAT),         IR_PURE,               "the nearest *single*: a 32-bit float, in the low half; the high half is any bits") \
  X(FROM_SINGLE,     FLOAT, (FLOAT),         IR_PURE,               "the float that equals a single") \
  X(FLOAT_FROM_BITS, FLOAT, (ANY),           IR_PURE,               "the same 64 bits, as a float") \
  X(FLOAT_TO_BITS,   WORD,  (FLOAT),         IR_PURE,               "the same 64 bits, as a word") \
  /* Memory. An address is base + (index << `scale`) + `offset`. */ \
  X(ADDRESS,         WORD,  (POINTER, OPTIONAL), IR_ADDRESSES,      "(base, index): the address itself") \
  X(LOAD,            ANY,   (POINTER, OPTIONAL), IR_ADDRESSES,      "(base, index): `width` bytes, extended with zeros, in `order`") \
  X(LOAD_SIGNED,     WORD,  (POINTER, OPTIONAL), IR_ADDRESSES,      "(base, index): `width` bytes, from one to four, extended with their sign") \
  X(STORE,           NONE,  (POINTER, OPTIONAL, ANY), IR_ADDRESSES | IR_HAS_EFFECT, "(base, index, value): its low `width` bytes, in `order`") \
  /* Vectors. The lane at the lowest address is lane 0. */ \
  X(VECTOR_LOAD,     VECTOR, (POINTER, OPTIONAL), IR_ON_VECTORS | IR_ADDRESSES, "(base, index): it need only be aligned as a word is") \
  X(VECTOR_STORE,    NONE,  (POINTER, OPTIONAL, VECTOR), IR_ON_VECTORS | IR_ADDRESSES | IR_HAS_EFFECT, "(base, index, value): likewise") \
  X(SPREAD,          VECTOR, (ANY),          IR_ON_VECTORS,         "a word or a float in every lane") \
  X(LANEWISE,        VECTOR, (VECTOR, VECTOR), IR_ON_VECTORS,       "`lane_op` on each pair of lanes") \
  X(LANEWISE_SHIFT,  VECTOR, (VECTOR, WORD), IR_ON_VECTORS,         "the same for a shift; b must be a constant") \
  X(LANEWISE_ROOT,   VECTOR, (VECTOR),       IR_ON_VECTORS,         "FLOAT_ROOT of each lane") \
  X(LANE,            WORD,  (VECTOR, WORD),  IR_ON_VECTORS,         "lane b, which must be a constant") \
  X(VECTORS_END,     NONE,  (NONE),          IR_ON_VECTORS | IR_HAS_EFFECT, "no vector is live; it follows them on every path") \
  /* The algorithms of the VM. */ \
  X(BARRIER,         NONE,  (OPTIONAL, OPTIONAL, POINTER, WORD, POINTER), IR_COMPOSITE | IR_ADDRESSES | IR_HAS_EFFECT, \
                                                                    "(cells, index, holder, tag, payload): tells the collector of a store") \
  X(ALLOCATE,        WORD,  (NONE),          IR_COMPOSITE, "a small object of `object_kind` and `size_bytes`, or 0") \
  X(RENEW,           WORD,  (WORD),          IR_HAS_EFFECT | IR_EXITS, "(object): itself, or a copy if it has been removed; see carried_objects.h") \
  X(CHARGE,          NONE,  (NONE),          IR_COMPOSITE | IR_HAS_EFFECT, "counts `charged_bytes` of removed objects toward a collection") \
  X(COUNT,           NONE,  (NONE),          IR_COMPOSITE | IR_HAS_EFFECT, "adds `pass_count` to the isolate's count of `probe`") \
  X(SAMPLE,          NONE,  (NONE),          IR_COMPOSITE | IR_HAS_EFFECT, "if the profiler wants a sample, has it charged to this instruction") \
  X(FIND_SLOT,       WORD,  (POINTER, POINTER), IR_COMPOSITE, "(shape, string): its slot or SLOT_ABSENT; tries `likely_slot` first") \
  X(FIND_KEY,        WORD,  (POINTER, WORD, WORD), IR_COMPOSITE, "(shape, payload, tag): the same for a key that is compared by its bits") \
  X(LOOKUP,          WORD,  (POINTER, WORD), IR_COMPOSITE, "(metatable, atom): a LookupEntry, which must be read at once") \
  X(STAND_IN,        WORD,  (POINTER, WORD), IR_COMPOSITE, "(payload, tag): a metatable with that value as its __index, or 0; see heap/stand_ins.h") \
  X(NEXT,            WORD,  (POINTER, WORD, WORD, POINTER), IR_COMPOSITE, "(cells, start, end, table): the next index with a value, or one from end up; see `are_slots`") \
  X(MOVE_VALUES,     NONE,  (POINTER, POINTER, WORD), IR_COMPOSITE | IR_HAS_EFFECT, "(to, from, number of slots): copies them, lowest first") \
  X(FILL_NIL,        NONE,  (WORD),          IR_COMPOSITE | IR_HAS_EFFECT, "(count): nil from there to `wanted_count`, in the frame at `frame_offset`") \
  /* Calls of C that runs no Lua code. */ \
  X(HELPER,          ANY,   (MANY),          IR_HAS_EFFECT,         "(arguments): calls `helper`, which may have no result") \
  X(HELPER_TAG,      WORD,  (WORD),          0,                     "(helper): the tag of the Value that it returned; it must be the node before") \
  X(CALL_TYPED,      ANY,   (MANY),          IR_HAS_EFFECT,         "(arguments, address): calls a host's typed function") \
  X(CALL_FOREIGN,    ANY,   (MANY),          IR_HAS_EFFECT | IR_EXITS | IR_STOPS_READING, \
                                                                    "(arguments, address): calls any C function; see vm/jit/foreign_calls.h") \
  /* Entering and calling functions. A call's `frame_offset` is the callee's base. */ \
  X(ENTER,           WORD,  (NONE),          IR_HAS_EFFECT,         "checks the stack and interrupts, and gives the count of arguments") \
  X(DOUBTS,          WORD,  (NONE),          0,                     "the caller's doubts (doubts.h); ENTER must be the node before") \
  X(SET_BASE,        NONE,  (WORD),          IR_HAS_EFFECT,         "(base): moves the outermost frame, for varargs") \
  X(UNWRITTEN,       NONE,  (NONE),          IR_HAS_EFFECT | IR_EXITS, "never exits, but lists the slots that the next call leaves unwritten") \
  X(CALL_CLOSURE,    WORD,  (WORD, WORD, WORD), IR_COMPOSITE | IR_IS_CALL, "(count, doubts, info): calls a Lua function with `link`, and gives a count") \
  X(CALL_ENTRY,      WORD,  (WORD, WORD, WORD), IR_IS_CALL,         "(count, doubts, entry): the same, given its code's offset in the code space") \
  X(CALL_C,          WORD,  (WORD, WORD),    IR_IS_CALL | IR_STOPS_READING, "(count, address): the same for a C function") \
  X(CALL_OTHER,      WORD,  (WORD, WORD),    IR_IS_CALL | IR_STOPS_READING, "(count, tag): the same for any value but a Lua function") \
  X(OPERATE,         WORD,  (NONE),          IR_IS_CALL,            "has the VM run instruction `pc` of the frame at `frame_offset`; its outcome") \
  X(ANNOUNCE,        NONE,  (NONE),          IR_IS_CALL,            "has the VM tell the hook of `event` at `pc`; it may leave instead of coming back") \
  /* Control. */ \
  X(GUARD,           NONE,  (COMPARED, COMPARED), IR_HAS_EFFECT | IR_COMPARES | IR_EXITS, "exits unless `condition` holds") \
  X(POLL,            NONE,  (NONE),          IR_HAS_EFFECT | IR_EXITS, "exits if an interrupt is pending, and may come back") \
  X(JUMP,            NONE,  (NONE),          IR_IS_LAST,            "to the only successor") \
  X(BRANCH,          NONE,  (COMPARED, COMPARED), IR_IS_LAST | IR_COMPARES, "to the first successor if `condition` holds, else to the second") \
  X(EXIT,            NONE,  (NONE),          IR_IS_LAST | IR_EXITS, "always exits") \
  X(RETURN,          NONE,  (WORD, WORD, WORD), IR_IS_LAST,         "(base, count, link)") \
  X(TAIL_CALL,       NONE,  (WORD, WORD, WORD, WORD), IR_COMPOSITE | IR_IS_LAST, "(base, count, doubts, info): of a Lua function") \
  X(JUMP_TO_ENTRY,   NONE,  (WORD, WORD, WORD, WORD), IR_IS_LAST,   "(base, count, doubts, entry): the same, given its code's offset")

// What a comparison asks of its operands a and b. `swapped` asks the same of b and a. BELOW and
// ABOVE are unsigned. ANY_BIT is (a & b) != 0. With a NaN, only the conditions with NOT hold, and
// no exception is raised.
//  name                  negation              swapped          compares  is signed
#define CONDITIONS(X) \
  X(EQUAL,                NOT_EQUAL,            EQUAL,           WORD,     false) \
  X(NOT_EQUAL,            EQUAL,                NOT_EQUAL,       WORD,     false) \
  X(LESS,                 GREATER_EQUAL,        GREATER,         WORD,     true) \
  X(GREATER_EQUAL,        LESS,                 LESS_EQUAL,      WORD,     true) \
  X(GREATER,              LESS_EQUAL,           LESS,            WORD,     true) \
  X(LESS_EQUAL,           GREATER,              GREATER_EQUAL,   WORD,     true) \
  X(BELOW,                ABOVE_EQUAL,          ABOVE,           WORD,     false) \
  X(ABOVE_EQUAL,          BELOW,                BELOW_EQUAL,     WORD,     false) \
  X(ABOVE,                BELOW_EQUAL,          BELOW,           WORD,     false) \
  X(BELOW_EQUAL,          ABOVE,                ABOVE_EQUAL,     WORD,     false) \
  X(ANY_BIT,              NO_BIT,               ANY_BIT,         WORD,     false) \
  X(NO_BIT,               ANY_BIT,              NO_BIT,          WORD,     false) \
  X(FLOAT_EQUAL,          FLOAT_NOT_EQUAL,      FLOAT_EQUAL,     FLOAT,    true) \
  X(FLOAT_NOT_EQUAL,      FLOAT_EQUAL,          FLOAT_NOT_EQUAL, FLOAT,    true) \
  X(FLOAT_LESS,           FLOAT_NOT_LESS,       MISSING,         FLOAT,    true) \
  X(FLOAT_NOT_LESS,       FLOAT_LESS,           MISSING,         FLOAT,    true) \
  X(FLOAT_LESS_EQUAL,     FLOAT_NOT_LESS_EQUAL, MISSING,         FLOAT,    true) \
  X(FLOAT_NOT_LESS_EQUAL, FLOAT_LESS_EQUAL,     MISSING,         FLOAT,    true)
// clang-format on

// ---- Operations ----

#define AS_ENUM(name, ...) IR_##name,
typedef enum { IR_OPS(AS_ENUM) IR_OP_COUNT } IrOp;
#undef AS_ENUM

enum { IR_OPERAND_LIMIT = 5 };

typedef struct IrOpRow {
  uint16_t properties;
  uint8_t result;                      // an IrKind
  uint8_t operands[IR_OPERAND_LIMIT];  // the same, and then IR_KIND_NONE
} IrOpRow;

extern const IrOpRow ir_op_rows[IR_OP_COUNT];

static inline unsigned ir_op_properties(IrOp op) { return ir_op_rows[op].properties; }

static inline IrKind ir_operand_kind(IrOp op, uint32_t index) {
  const uint8_t *kinds = ir_op_rows[op].operands;
  if (kinds[0] == IR_KIND_MANY) return IR_KIND_ANY;
  return index < IR_OPERAND_LIMIT ? (IrKind)kinds[index] : IR_KIND_NONE;
}

// For an operation whose row settles it.
static inline IrType ir_result_type(IrOp op) {
  IrKind kind = ir_op_rows[op].result;
  assert(kind != IR_KIND_ANY);
  if (kind == IR_KIND_VECTOR) return TYPE_VECTOR;
  return kind == IR_KIND_WORD ? TYPE_WORD : kind == IR_KIND_FLOAT ? TYPE_FLOAT : TYPE_NONE;
}

// ---- Conditions ----

#define AS_ENUM(name, ...) IF_##name,
typedef enum { CONDITIONS(AS_ENUM) CONDITION_COUNT, IF_MISSING = CONDITION_COUNT } Condition;
#undef AS_ENUM

typedef struct ConditionRow {
  uint8_t negation;
  uint8_t swapped;
  uint8_t type;
  bool is_signed;
} ConditionRow;

extern const ConditionRow condition_rows[CONDITION_COUNT];

static inline Condition condition_negated(Condition condition) {
  return (Condition)condition_rows[condition].negation;
}

static inline Condition condition_swapped(Condition condition) {
  assert(condition_rows[condition].swapped != IF_MISSING);
  return (Condition)condition_rows[condition].swapped;
}

static inline bool condition_is_float(Condition condition) {
  return condition_rows[condition].type == TYPE_FLOAT;
}

static inline bool condition_is_signed(Condition condition) {
  return condition_rows[condition].is_signed;
}

// One name for a condition and its negation, since a comparison that answers either answers both.
static inline Condition condition_pair(Condition condition) {
  return MINIMUM(condition, condition_negated(condition));
}
