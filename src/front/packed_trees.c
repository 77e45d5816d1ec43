// A node is written before its operands: a byte with its kind and which links it has, a byte of
// flags, its positions and its payload.
//
// Chains of left operands can be of any length, so both directions follow those in a loop. They
// recurse only where the parser did.
#include "front/packed_trees.h"

#include "base/counters.h"

enum { KIND_MASK = 0x1f, HAS_NEXT = 0x20, HAS_LEFT = 0x40, HAS_RIGHT = 0x80 };
enum { IS_ENCLOSED = 1, IS_NEGATED = 2, YIELDS_BOOLEANS = 4 };
enum { FIRST_CAPACITY_BYTES = 256, LONGEST_NODE_BYTES = 32, FAR_DISTANCE = INT8_MIN };

// How a kind of node uses the union at the end of Expression.
typedef enum { PAYLOAD_VALUE, PAYLOAD_INDEX, PAYLOAD_PACKED, PAYLOAD_OPERANDS } PayloadKind;

static PayloadKind payload_of(ExpressionKind kind) {
  switch (kind) {
    case EXPRESSION_CONSTANT: return PAYLOAD_VALUE;
    case EXPRESSION_PACKED: return PAYLOAD_PACKED;
    case EXPRESSION_LOCAL:
    case EXPRESSION_UPVALUE:
    case EXPRESSION_FUNCTION:
    case EXPRESSION_VARARG: return PAYLOAD_INDEX;
    default: return PAYLOAD_OPERANDS;
  }
}

// Whether `right` is only the last member of the list that starts at `left`.
static bool holds_list(const Expression *expression) {
  return expression->kind == EXPRESSION_TABLE || expression_is_logical(expression);
}

PackedTrees *packed_create(LoadJob *job) {
  counter_increment(COUNTER_BYTECODE_PACKED);
  return arena_copy(&job->arena, &(PackedTrees){.job = job}, sizeof(PackedTrees));
}

// ---- Writing ----

// Where the next node goes.
static uint8_t *make_room(PackedTrees *packed) {
  if (UNLIKELY(packed->capacity_bytes - packed->size_bytes < LONGEST_NODE_BYTES)) {
    size_t capacity_bytes = MAXIMUM(2 * packed->capacity_bytes, FIRST_CAPACITY_BYTES);
    packed->bytes =
        arena_resize(&packed->job->arena, packed->bytes, packed->capacity_bytes, capacity_bytes);
    packed->capacity_bytes = capacity_bytes;
  }
  return packed->bytes + packed->size_bytes;
}

static ALWAYS_INLINE uint8_t *put(uint8_t *at, const void *bytes, size_t size_bytes) {
  return (uint8_t *)memcpy(at, bytes, size_bytes) + size_bytes;
}

static ALWAYS_INLINE uint8_t *put_near(uint8_t *at, int32_t number, int32_t base) {
  int32_t distance = number - base;
  bool is_near = distance > FAR_DISTANCE && distance <= INT8_MAX;
  *at++ = (uint8_t)(is_near ? distance : FAR_DISTANCE);
  return is_near ? at : put(at, &number, sizeof number);
}

static ALWAYS_INLINE uint8_t *put_place(PackedTrees *packed, uint8_t *at, int32_t line,
                                        Position position) {
  at = put_near(at, position.line, packed->written.line);
  at = put_near(at, (int32_t)position.offset, (int32_t)packed->written.offset);
  packed->written = position;
  return put_near(at, line, position.line);
}

static void write_list(PackedTrees *packed, const Expression *node) {
  while (node) {
    PayloadKind payload = payload_of(node->kind);
    const Expression *left = payload == PAYLOAD_OPERANDS ? node->left : NULL;
    const Expression *right = left && !holds_list(node) ? node->right : NULL;
    uint8_t *at = make_room(packed);
    *at++ =
        node->kind | (node->next ? HAS_NEXT : 0) | (left ? HAS_LEFT : 0) | (right ? HAS_RIGHT : 0);
    *at++ = (node->is_enclosed ? IS_ENCLOSED : 0) | (node->is_negated ? IS_NEGATED : 0) |
            (node->yields_booleans ? YIELDS_BOOLEANS : 0);
    at = put_place(packed, at, node->line, node->use);
    switch (payload) {
      case PAYLOAD_VALUE:
        *at++ = node->value.tag;
        at = put(at, &node->value.as, sizeof node->value.as);
        break;
      case PAYLOAD_INDEX: at = put(at, &node->index, sizeof node->index); break;
      case PAYLOAD_PACKED: at = put(at, &node->packed, sizeof(PackedTrees *)); break;
      case PAYLOAD_OPERANDS: *at++ = node->operation; break;
    }
    packed->size_bytes = (size_t)(at - packed->bytes);
    if (right) write_list(packed, right);
    if (left && (node->next || holds_list(node))) {
      write_list(packed, left);
      left = NULL;
    }
    node = left ? left : node->next;
  }
}

void packed_add_entry(PackedTrees *packed, const Expression *entry) {
  ++*(entry->kind == EXPRESSION_FIELD ? &packed->field_count : &packed->item_count);
  write_list(packed, entry);
}

void packed_add_statement(PackedTrees *packed, const Statement *statement) {
  uint8_t *at = make_room(packed);
  *at++ = (uint8_t)statement->kind;
  at = put_place(packed, at, statement->line, statement->end);
  packed->size_bytes = (size_t)(at - packed->bytes);
  write_list(packed, statement->values);
  if (statement->kind == STATEMENT_ASSIGN) write_list(packed, statement->targets);
}

// ---- Reading ----

static ALWAYS_INLINE const uint8_t *get(const uint8_t *at, void *bytes, size_t size_bytes) {
  memcpy(bytes, at, size_bytes);
  return at + size_bytes;
}

// `number` starts as the base.
static ALWAYS_INLINE const uint8_t *get_near(const uint8_t *at, int32_t *number) {
  int8_t distance = (int8_t)*at++;
  if (distance == FAR_DISTANCE) return get(at, number, sizeof *number);
  *number += distance;
  return at;
}

static ALWAYS_INLINE const uint8_t *get_place(PackedTrees *packed, const uint8_t *at, int32_t *line,
                                              Position *position) {
  int32_t offset = (int32_t)packed->read.offset;
  *line = packed->read.line;
  at = get_near(get_near(at, line), &offset);
  packed->read = *position = (Position){*line, (uint32_t)offset};
  return get_near(at, line);
}

// Stores the list's first member in `*link`.
static void read_list(PackedTrees *packed, Expression **link) {
  while (link) {
    Expression *node = *link = arena_allocate(&packed->job->tree_arena, sizeof *node);
    const uint8_t *at = packed->bytes + packed->read_bytes;
    uint8_t head = *at++, flags = *at++;
    *node = (Expression){.kind = head & KIND_MASK,
                         .is_enclosed = flags & IS_ENCLOSED,
                         .is_negated = flags & IS_NEGATED,
                         .yields_booleans = flags & YIELDS_BOOLEANS};
    at = get_place(packed, at, &node->line, &node->use);
    switch (payload_of(node->kind)) {
      case PAYLOAD_VALUE:
        node->value.tag = *at++;
        at = get(at, &node->value.as, sizeof node->value.as);
        break;
      case PAYLOAD_INDEX: at = get(at, &node->index, sizeof node->index); break;
      case PAYLOAD_PACKED: at = get(at, &node->packed, sizeof(PackedTrees *)); break;
      case PAYLOAD_OPERANDS:
        node->operation = *at++;
        node->left = node->right = NULL;
        break;
    }
    packed->read_bytes = (size_t)(at - packed->bytes);
    if (head & HAS_RIGHT) read_list(packed, &node->right);
    link = head & HAS_NEXT ? &node->next : NULL;
    if (!(head & HAS_LEFT)) continue;
    if (!link && !holds_list(node)) {
      link = &node->left;
      continue;
    }
    read_list(packed, &node->left);
    for (Expression *member = node->left; member && holds_list(node); member = member->next) {
      node->right = member;
    }
  }
}

static bool has_more(PackedTrees *packed) {
  if (packed->read_bytes < packed->size_bytes) return true;
  arena_discard(&packed->job->arena, packed->bytes, packed->capacity_bytes);
  return false;
}

Expression *packed_take_entry(PackedTrees *packed) {
  Expression *entry = NULL;
  if (has_more(packed)) read_list(packed, &entry);
  return entry;
}

Statement *packed_take_statement(PackedTrees *packed) {
  if (!has_more(packed)) return NULL;
  Statement *statement = ARENA_NEW(&packed->job->tree_arena, Statement, 1);
  const uint8_t *at = packed->bytes + packed->read_bytes;
  statement->kind = *at++;
  at = get_place(packed, at, &statement->line, &statement->end);
  packed->read_bytes = (size_t)(at - packed->bytes);
  read_list(packed, &statement->values);
  if (statement->kind == STATEMENT_ASSIGN) read_list(packed, &statement->targets);
  return statement;
}
