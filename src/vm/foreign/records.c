// Lays out structs and unions, together called *records*, as GCC does on the System V ABIs.
#include "vm/foreign/type_making.h"

// The two rules on which the ABIs differ are asked of the compiler that builds this file.
typedef struct {
  char first;
  int : 1;
} HasUnnamedBitField;

typedef struct {
  char first;
  char vector __attribute__((vector_size(4096)));
} HasLargeVector;

enum {
  UNNAMED_BIT_FIELDS_ALIGN_RECORDS = _Alignof(HasUnnamedBitField) > 1,
  VECTOR_ALIGNMENT_LIMIT = offsetof(HasLargeVector, vector),
};

typedef struct Layout {
  lua_State *L;
  const RecordBody *body;
  bool is_union;
  uint64_t end_bit;  // of the fields so far
  ForeignType whole;
  Userdata *list;
  Table *indexes;
  int member_count;  // so far
} Layout;

// ---- Placing one field ----

static uint64_t alignment_as_field(const Userdata *type) {
  while (!(foreign_type_of(type)->flags & FOREIGN_IS_REALIGNED)) {
    if (foreign_kind(type) == FOREIGN_KIND_VECTOR) {
      return MINIMUM(foreign_type_of(type)->size_bytes, (uint64_t)VECTOR_ALIGNMENT_LIMIT);
    }
    if (foreign_kind(type) != FOREIGN_KIND_ARRAY) break;
    type = foreign_element(type);
  }
  return foreign_type_of(type)->alignment_bytes;
}

// `#pragma pack` caps even an alignment that an attribute has asked for.
static uint64_t capped(const Layout *layout, uint64_t alignment_bytes) {
  uint64_t cap = layout->body->pack_bytes;
  return cap ? MINIMUM(alignment_bytes, cap) : alignment_bytes;
}

static void require_alignment(Layout *layout, uint64_t alignment_bytes) {
  layout->whole.alignment_bytes = MAXIMUM(layout->whole.alignment_bytes, (uint32_t)alignment_bytes);
}

// These two return the field's first bit, which is not before `bit`.

static uint64_t place_whole_field(Layout *layout, const DeclaredMember *field, uint64_t bit) {
  uint64_t natural =
      field->is_packed || layout->body->is_packed ? 1 : alignment_as_field(field->type);
  uint64_t alignment_bytes = capped(layout, MAXIMUM(natural, field->alignment_bytes));
  require_alignment(layout, alignment_bytes);
  return ROUND_UP(bit, 8 * alignment_bytes);
}

static uint64_t place_bit_field(Layout *layout, const DeclaredMember *field, uint64_t bit) {
  const ForeignType *type = foreign_type_of(field->type);
  uint64_t natural = type->alignment_bytes, asked = field->alignment_bytes;
  if (field->bit_count == 0) {
    // It ends the unit, and no packing changes that.
    asked = MAXIMUM(asked, natural);
  } else {
    bool is_packed = field->is_packed || layout->body->is_packed;
    asked = capped(layout, asked);
    if (asked) bit = ROUND_UP(bit, 8 * asked);
    // Unless it is packed, it spans no more units of its type's alignment than its type does.
    uint64_t unit_bits = 8 * natural;
    uint64_t units = (bit % unit_bits + field->bit_count + unit_bits - 1) / unit_bits;
    if (!is_packed && !layout->body->pack_bytes && units > type->size_bytes / natural) {
      bit = ROUND_UP(bit, unit_bits);
    }
    natural = is_packed && !layout->body->pack_bytes ? 1 : capped(layout, natural);
  }
  if (field->name || UNNAMED_BIT_FIELDS_ALIGN_RECORDS) {
    require_alignment(layout, MAXIMUM(natural, asked));
  }
  return field->bit_count ? bit : ROUND_UP(bit, 8 * asked);
}

// ---- Listing it ----

static void list_member(Layout *layout, Userdata *type, String *name, ForeignMember member) {
  lua_State *L = layout->L;
  int position = layout->member_count++;
  ForeignMember *listed = (ForeignMember *)userdata_bytes(layout->list) + position;
  // The padding stays zero, so that archives of the same heap have the same bytes.
  listed->offset_bytes = member.offset_bytes;
  listed->first_bit = member.first_bit;
  listed->bit_count = member.bit_count;
  listed->is_alternative = member.is_alternative;
  foreign_set_value(L, layout->list, position, value_userdata(type));
  foreign_set_value(L, layout->list, layout->list->user_value_count / 2 + position,
                    value_string(name));
  layout->whole.key =
      FOREIGN_HASH(layout->whole.key, foreign_hash_name(name), foreign_held_key(type),
                   member.offset_bytes, member.first_bit, member.bit_count, member.is_alternative);
  // Of two fields with one name, the first is found.
  READING(L->isolate);
  if (table_get_string(layout->indexes, name).tag == TAG_NIL) {
    vm_raw_set(L, layout->indexes, value_string(name), value_integer(position));
  }
}

static void list_field(Layout *layout, const DeclaredMember *field, uint64_t bit) {
  bool is_alternative = layout->is_union && layout->member_count > 0;
  const ForeignType *type = foreign_type_of(field->type);
  if (field->name) {
    // A bit field is told by the unit of its type that holds it, if one does.
    uint64_t first_bit = field->is_bit_field ? bit % (8 * type->size_bytes) : 0;
    if (first_bit + field->bit_count > 8 * type->size_bytes) first_bit = bit % 8;
    list_member(layout, field->type, field->name,
                (ForeignMember){(bit - first_bit) / 8, (uint8_t)first_bit, field->bit_count,
                                is_alternative});
    return;
  }
  for (int i = 0; i < foreign_member_count(field->type); i++) {
    ForeignMember member = *foreign_member(field->type, i);
    member.offset_bytes += bit / 8;
    member.is_alternative |= is_alternative;
    list_member(layout,
                foreign_qualified(layout->L, foreign_member_type(field->type, i), type->flags),
                foreign_member_name(field->type, i).as.string, member);
  }
}

static void add_field(Layout *layout, const DeclaredMember *field) {
  const ForeignType *type = foreign_type_of(field->type);
  ForeignType *whole = &layout->whole;
  uint64_t bit = layout->is_union ? 0 : layout->end_bit;
  uint64_t bit_count = field->is_bit_field ? field->bit_count : 8 * type->size_bytes;
  ForeignContents contents = type->contents;
  if (field->is_bit_field) {
    bit = place_bit_field(layout, field, bit);
    uint64_t byte_count = bit_count ? (bit % 8 + bit_count + 7) / 8 : 0;
    contents = (ForeignContents){.integer_bytes = (1U << byte_count) - 1};
  } else {
    bit = place_whole_field(layout, field, bit);
  }
  layout->end_bit = MAXIMUM(layout->end_bit, bit + bit_count);
  foreign_add_contents(&whole->contents, &contents, bit / 8);
  whole->flags |=
      type->flags & (FOREIGN_IS_VARIABLE | FOREIGN_HOLDS_POINTERS | FOREIGN_HOLDS_CONST);
  if (type->flags & FOREIGN_IS_CONST) whole->flags |= FOREIGN_HOLDS_CONST;
  whole->depth = MAXIMUM(whole->depth, type->depth + 1);
  list_field(layout, field, bit);
}

// ---- The whole ----

const char *foreign_complete_record(lua_State *L, Userdata *type, const RecordBody *body) {
  int member_count = 0;
  for (int i = 0; i < body->field_count; i++) {
    const DeclaredMember *field = &body->fields[i];
    member_count += field->name ? 1 : foreign_member_count(field->type);
    if (member_count > FOREIGN_FIELD_LIMIT) return "too many fields";
  }
  Layout layout = {.L = L, .body = body, .is_union = foreign_kind(type) == FOREIGN_KIND_UNION};
  ForeignType *whole = &layout.whole;
  memcpy(whole, foreign_type_of(type), sizeof *whole);
  whole->flags = 0;
  whole->depth = 1;
  require_alignment(&layout, body->alignment_bytes);
  layout.list = foreign_new_member_list(L, type, member_count);
  vm_push(L, value_userdata(layout.list));
  layout.indexes = vm_new_table(L, 0, 0);
  vm_push(L, value_table(layout.indexes));
  for (int i = 0; i < body->field_count; i++) add_field(&layout, &body->fields[i]);
  L->top -= 2;

  whole->size_bytes = ROUND_UP((layout.end_bit + 7) / 8, (uint64_t)whole->alignment_bytes);
  if (whole->size_bytes > FOREIGN_SIZE_LIMIT_BYTES) return "type is too large";
  if (whole->depth > FOREIGN_DEPTH_LIMIT) return "type is nested too deeply";
  whole->key = FOREIGN_HASH(whole->key, whole->size_bytes, whole->alignment_bytes, whole->flags,
                            body->constants.hash);
  memcpy(foreign_type_of(type), whole, sizeof *whole);
  foreign_set_value(L, type, TYPE_MEMBERS, value_userdata(layout.list));
  foreign_set_value(L, type, TYPE_INDEXES, value_table(layout.indexes));
  if (body->constants.table) {
    foreign_set_value(L, type, TYPE_CONSTANTS, value_table(body->constants.table));
  }
  foreign_spread_change(L, type);
  return NULL;
}
