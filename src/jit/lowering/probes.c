// The searches of shapes and of lookup caches. Each is the twin of a function in model/shape.h,
// model/key_hash.h or model/lookup_cache.h, which explain the layouts and own the constants.
#include "jit/lowering/expansion.h"

// ---- Shapes ----

// An address can scale its index by 8 at most, so a key is indexed by twice its slot.
static_assert(sizeof(Key) == 16, "two words to a key");
#define KEY_MEMBER(shape, doubled_slot, name)                                     \
  ((Address){shape, doubled_slot, 3, offsetof(Shape, keys) + offsetof(Key, name), \
             sizeof(((Key *)0)->name), "Key." #name})

// A key's tag is the low byte of its check.
static Address key_tag_address(Node *shape, Node *doubled_slot) {
  Address address = KEY_MEMBER(shape, doubled_slot, check);
  address.width = sizeof(Tag);
  address.member = "Key.tag";
  return address;
}

// The loop of FOR_EACH_IN_CHAIN.
typedef struct Chain {
  Node *shape;
  Node *slot;
  Node *doubled_slot;
  Junction is_other_key;
} Chain;

// Opens the loop at the (negative) index `bucket`. At the end of the chain the result is
// SLOT_ABSENT.
static void enter_chain(Expansion *x, Chain *chain, Node *bucket) {
  static_assert(SLOT_ABSENT == -1, "a link of 0 gives it");
  Address head = {chain->shape, bucket, 2, 0, sizeof(uint32_t), "Shape.buckets"};
  Node *link = flow_loop(x, put_load(x, head));
  Node *slot = chain->slot = put_with(x, IR_ADD, link, -1);
  flow_go_if(x, IF_LESS, slot, put_word(x, 0), OFTEN, &x->done, slot);
  chain->doubled_slot = put_operation(x, IR_ADD, slot, slot);
}

static void skip_key_unless(Expansion *x, Chain *chain, Address member, Node *expected) {
  flow_go_if(x, IF_NOT_EQUAL, put_load(x, member), expected, RARELY, &chain->is_other_key, NULL);
}

// Takes the current key as the result, and closes the loop for the keys that were skipped.
static void leave_chain(Expansion *x, Chain *chain) {
  flow_go(x, &x->done, chain->slot);
  flow_resume(x, &chain->is_other_key);
  flow_repeat(x, put_load(x, KEY_MEMBER(chain->shape, chain->doubled_slot, next)));
}

static Node *put_bucket_bits(Expansion *x, Node *shape) {
  return put_load_signed(x, MEMBER(shape, Shape, bucket_bits));
}

// shape_has_string_at(). The path goes on, cold, if the guess was wrong.
static void try_slot(Expansion *x, Node *shape, Node *string, int32_t slot) {
  Address payload = KEY_MEMBER(shape, NULL, as), tag = key_tag_address(shape, NULL);
  payload.offset += slot * (int32_t)sizeof(Key);
  tag.offset += slot * (int32_t)sizeof(Key);
  Node *guess = put_word(x, slot), *count = put_load(x, MEMBER(shape, Shape, count));
  Junction is_wrong = {0};
  flow_go_if(x, IF_BELOW_EQUAL, count, guess, RARELY, &is_wrong, NULL);
  flow_go_if(x, IF_NOT_EQUAL, put_load(x, payload), string, RARELY, &is_wrong, NULL);
  flow_go_if(x, IF_NOT_EQUAL, put_load(x, tag), put_word(x, TAG_STRING), RARELY, &is_wrong, NULL);
  flow_go(x, &x->done, guess);
  flow_resume(x, &is_wrong);
}

// shape_find_string_by_address(). The helper takes over where that cannot tell, and for a long
// string that has no hash yet.
void expand_find_slot(Expansion *x) {
  Node *shape = x->node->inputs[0], *string = x->node->inputs[1];
  if (x->node->likely_slot >= 0) try_slot(x, shape, string, x->node->likely_slot);

  Junction needs_helper = {0};
  bool is_known = string->op == IR_SYMBOL;
  Node *hash = is_known ? put_symbol(x, SYMBOL_STRING_HASH, string->symbol.index)
                        : put_load(x, MEMBER(string, String, hash));
  if (!is_known) flow_go_if(x, IF_EQUAL, hash, put_word(x, 0), RARELY, &needs_helper, NULL);
  Node *bucket = put_operation(x, IR_OR, put_bucket_bits(x, shape), hash);
  Node *check =
      is_known
          ? put_symbol(x, SYMBOL_KEY_CHECK, string->symbol.index)
          : put_with(x, IR_OR, put_with(x, IR_AND, hash, ~(int64_t)KEY_CHECK_TAG_MASK), TAG_STRING);
  Chain chain = {shape};
  enter_chain(x, &chain, bucket);
  skip_key_unless(x, &chain, KEY_MEMBER(shape, chain.doubled_slot, check), check);
  Node *key = put_load(x, KEY_MEMBER(shape, chain.doubled_slot, as));
  flow_go_if(x, IF_NOT_EQUAL, key, string, RARELY, &needs_helper, NULL);
  leave_chain(x, &chain);

  flow_resume(x, &needs_helper);
  flow_go(x, &x->done, PUT_HELPER(x, FIND_STRING, shape, string));
}

// shape_find_by_bits(). The hash is the low half of a word here, and the bucket bits fill the rest.
void expand_find_key(Expansion *x) {
  Node *shape = x->node->inputs[0], *bits = x->node->inputs[1], *tag = x->node->inputs[2];
  Node *bucket_bits = put_bucket_bits(x, shape);
  Node *high_bits = put_operation(x, IR_AND, bucket_bits, bits);
  Node *seeded = put_operation(x, IR_MULTIPLY, high_bits, put_symbol(x, SYMBOL_KEY_HASH_SEED, 0));
  Node *swapped = put_operation(x, IR_SWAP_BYTES, seeded, NULL);
  Node *product = put_with(x, IR_MULTIPLY, swapped, (int64_t)KEY_HASH_MULTIPLIER);
  Node *hash = put_operation(x, IR_ADD, put_operation(x, IR_SWAP_BYTES, product, NULL), bits);
  Chain chain = {shape};
  enter_chain(x, &chain, put_operation(x, IR_OR, hash, bucket_bits));
  skip_key_unless(x, &chain, KEY_MEMBER(shape, chain.doubled_slot, as), bits);
  skip_key_unless(x, &chain, key_tag_address(shape, chain.doubled_slot), tag);
  leave_chain(x, &chain);
}

// ---- Lookup caches ----

// The acquire orders the loads of the entry's other members, which the builder has put after.
static void finish_if_entry_is_for(Expansion *x, Node *entry, Address its_id, Node *atom_id) {
  Node *found = put_load_acquire(x, its_id);
  flow_go_if(x, IF_EQUAL, found, atom_id, MOSTLY, &x->done, entry);
}

// lookup_cache_find(), with only the first entry on the hot path.
void expand_lookup(Expansion *x) {
  Node *metatable = x->node->inputs[0], *atom = x->node->inputs[1];
  Node *atom_id = put_symbol(x, SYMBOL_ATOM_ID, atom->symbol.index);
  Node *hash = put_symbol(x, SYMBOL_STRING_HASH, atom->symbol.index);
  Node *shape = put_load(x, MEMBER(metatable, Table, shape));
  Node *cache = put_load_acquire(x, MEMBER(shape, Shape, lookup_cache));
  Node *offset =
      put_operation(x, IR_AND, put_load(x, MEMBER(cache, LookupCache, offset_mask)), hash);
  Address place = {cache, offset, 0, offsetof(LookupCache, entries), 0, "LookupCache.entries"};
  Node *first = put_address(x, place);
  // This load need not wait for the entry's address.
  Address first_id = MEMBER(cache, LookupEntry, atom_id);
  first_id.index = offset;
  first_id.offset += place.offset;
  finish_if_entry_is_for(x, first, first_id, atom_id);

  Junction is_absent = {0};
  Node *entry = flow_loop(x, first);
  Node *other_id = put_load(x, MEMBER(entry, LookupEntry, atom_id));
  flow_go_if(x, IF_EQUAL, other_id, put_word(x, 0), OFTEN, &is_absent, NULL);
  Node *next = put_with(x, IR_ADD, entry, sizeof(LookupEntry));
  finish_if_entry_is_for(x, next, MEMBER(next, LookupEntry, atom_id), atom_id);
  flow_repeat(x, next);

  flow_resume(x, &is_absent);
  Node *isolate = put_isolate_field(x, ISOLATE_SELF);
  flow_go(x, &x->done, PUT_HELPER(x, LOOKUP_ENTRY, isolate, metatable, atom));
}
