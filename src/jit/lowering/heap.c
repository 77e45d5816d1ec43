// The fast paths of the heap: allocation, the write barrier, and the account of removed objects.
// Each is a test or two, with a helper for whatever the test finds.
#include "jit/lowering/expansion.h"

static Node *put_isolate(Expansion *x) { return put_isolate_field(x, ISOLATE_SELF); }

// ---- Allocation ----

// The builder guards each allocation against a lack of memory. Only the helper can fail, so the
// guard moves to its path, and checks `object` there.
static void take_null_check(Expansion *x, Node *object) {
  Node *guard = x->rest;
  if (guard->op != IR_GUARD || guard->condition != IF_NOT_EQUAL || guard->inputs[0] != x->node ||
      !ir_is_integer(guard->inputs[1], 0)) {
    return;
  }
  x->rest = guard->next;
  guard->next = NULL;
  guard->inputs[0] = object;
  object->use_count++;
  ir_append(x->block, guard);
}

// Pops a cell from the isolate's free list for the size; see FreeCell.
void expand_allocate(Expansion *x) {
  const Node *node = x->node;
  Address list = ISOLATE_MEMBER(x, FREE_CELLS, free_cells[0]);
  list.offset = (int32_t)small_size_class((size_t)node->size_bytes) * list.width;
  Node *cell = put_load(x, list), *kind = put_word(x, node->object_kind);
  Junction is_empty = {0};
  flow_go_if(x, IF_EQUAL, cell, put_word(x, 0), RARELY, &is_empty, NULL);
  put_store(x, list, put_load(x, MEMBER(cell, FreeCell, next)));
  static_assert(offsetof(Object, marks) == offsetof(Object, kind) + 1, "one store sets both");
  Address header = MEMBER(cell, Object, kind);
  header.width = 2;
  put_store(x, header, kind);
  flow_go(x, &x->done, cell);

  flow_resume(x, &is_empty);
  Node *object = PUT_HELPER(x, ALLOCATE, put_isolate(x), kind, put_word(x, node->size_bytes));
  take_null_check(x, object);
  flow_go(x, &x->done, object);
}

// Takes the stand-in that a class has already. Only a type's lookup cache leads to a record.
void expand_stand_in(Expansion *x) {
  Node *class = x->node->inputs[0], *tag = x->node->inputs[1], *zero = put_word(x, 0);
  Junction has_none = {0};
  if (!ir_is_integer(tag, TAG_TABLE)) {
    flow_go_if(x, IF_NOT_EQUAL, tag, put_word(x, TAG_TABLE), RARELY, &has_none, NULL);
  }
  Node *shape = put_load(x, MEMBER(class, Table, shape));
  Node *cache = put_load_acquire(x, MEMBER(shape, Shape, lookup_cache));
  Node *type = put_load(x, MEMBER(cache, LookupCache, type));
  flow_go_if(x, IF_EQUAL, type, zero, RARELY, &has_none, NULL);
  Node *stand_in = put_load(x, MEMBER(type, TypeHead, stand_in));
  flow_go_if(x, IF_EQUAL, stand_in, zero, RARELY, &has_none, NULL);
  flow_go(x, &x->done, stand_in);

  flow_resume(x, &has_none);
  Node *metatable = PUT_HELPER(x, STAND_IN, put_isolate(x), class, tag);
  take_null_check(x, metatable);
  flow_go(x, &x->done, metatable);
}

// ---- The write barrier ----

// The collector must hear of a store only if the holder has MARK_BARRIER, and the value is an
// object with none of the isolate's harmless marks.
void expand_barrier(Expansion *x) {
  const Node *node = x->node;
  Address cell = {node->inputs[0], node->inputs[1], node->scale, node->offset};
  Node *holder = node->inputs[2], *tag = node->inputs[3], *payload = node->inputs[4];
  Node *holder_marks = put_load(x, MEMBER(holder, Object, marks));
  flow_go_if(x, IF_NO_BIT, holder_marks, put_word(x, MARK_BARRIER), MOSTLY, &x->done, NULL);

  // The builder makes no barrier for a tag that it knows to be no object's.
  if (!ir_is_constant(tag)) {
    flow_go_if(x, IF_BELOW, tag, put_word(x, TAG_FIRST_OBJECT), OFTEN, &x->done, NULL);
  }
  Node *harmless = put_load(x, ISOLATE_MEMBER(x, HARMLESS_MARKS, harmless_marks));
  Node *marks = put_load(x, MEMBER(payload, Object, marks));
  flow_go_if(x, IF_ANY_BIT, marks, harmless, OFTEN, &x->done, NULL);
  Node *place = cell.base ? put_address(x, cell) : put_word(x, 0);
  PUT_HELPER(x, RECORD_STORE, put_isolate(x), holder, payload, place);
  flow_go(x, &x->done, NULL);
}

// ---- Removed objects ----

void expand_charge(Expansion *x) {
  Address credit = ISOLATE_MEMBER(x, CHARGES_LEFT, charges_left);
  Node *left = put_with(x, IR_ADD, put_load_signed(x, credit), -x->node->charged_bytes);
  put_store(x, credit, left);
  flow_go_if(x, IF_GREATER_EQUAL, left, put_word(x, 0), MOSTLY, &x->done, NULL);
  PUT_HELPER(x, PAY_CHARGES, put_isolate(x));
  flow_go(x, &x->done, NULL);
}
