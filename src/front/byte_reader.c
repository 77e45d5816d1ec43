// Decodes counts, strings and constants, in the forms that chunk_format.h describes. Every read
// checks that its bytes are there, and a failure jumps out of the load job, so callers test
// nothing.
#include "front/byte_reader.h"

#include "front/chunk_format.h"
#include "model/constants.h"

void reader_refuse(const ByteReader *reader, const char *reason) {
  const char *name = reader->job->input->chunk_name;
  if (*name == '@' || *name == '=') {
    name++;
  } else if (*name == LUA_SIGNATURE[0]) {
    name = "binary string";
  }
  load_job_fail(reader->job, "%s: bad binary format (%s)", name, reason);
}

void reader_check(const ByteReader *reader, const char *fault) {
  if (fault) reader_refuse(reader, load_job_format(reader->job, "damaged chunk: %s", fault));
}

static void require_bytes(const ByteReader *reader, size_t size_bytes) {
  if (size_bytes > (size_t)(reader->end - reader->cursor)) reader_refuse(reader, "truncated chunk");
}

const void *read_bytes(ByteReader *reader, size_t size_bytes) {
  require_bytes(reader, size_bytes);
  reader->cursor += size_bytes;
  return reader->cursor - size_bytes;
}

uint8_t read_byte(ByteReader *reader) { return *(const uint8_t *)read_bytes(reader, 1); }

// `limit` is one less than a power of two.
static ALWAYS_INLINE uint64_t read_up_to(ByteReader *reader, uint64_t limit) {
  int end_mark = reader->is_chunk ? DIALECT_CHUNK_COUNT_END : CHUNK_COUNT_MARK;
  for (uint64_t number = 0;;) {
    uint8_t byte = read_byte(reader);
    if (number > limit >> 7) reader_check(reader, "integer overflow");
    number = number << 7 | (byte & (CHUNK_COUNT_MARK - 1));
    if ((byte & CHUNK_COUNT_MARK) == end_mark) return number;
  }
}

uint32_t read_number(ByteReader *reader) { return (uint32_t)read_up_to(reader, INT32_MAX); }

uint32_t read_count(ByteReader *reader, size_t item_bytes) {
  uint32_t count = read_number(reader);
  require_bytes(reader, count * item_bytes);
  return count;
}

// NULL for a string that has been left out. The answer is valid until the next is asked for.
static ReadText *read_text(ByteReader *reader) {
  uint32_t size_bytes = read_number(reader);
  if (!DIALECT_CHUNK_SHARES_STRINGS || !reader->is_chunk) {
    if (!size_bytes) return NULL;
    reader->latest_text = (ReadText){read_bytes(reader, size_bytes - 1), size_bytes - 1, NULL};
    return &reader->latest_text;
  }
  if (size_bytes) {
    ReadText text = {read_bytes(reader, size_bytes), size_bytes - 1, NULL};
    VECTOR_PUSH(&reader->job->arena, reader->texts, text);
  }
  uint32_t number = size_bytes ? (uint32_t)reader->texts.count : read_number(reader);
  if (number > (uint32_t)reader->texts.count) reader_refuse(reader, "invalid string index");
  return number ? &reader->texts.items[number - 1] : NULL;
}

static String *string_of(const ByteReader *reader, ReadText *text) {
  if (text->string) return text->string;
  uint32_t hash = string_hash_bytes(text->bytes, text->length);
  return text->string = load_job_require(
             reader->job, script_string(reader->script, text->bytes, text->length, hash));
}

String *read_name(ByteReader *reader) {
  ReadText *text = read_text(reader);
  return text ? string_of(reader, text) : NULL;
}

String *read_required_name(ByteReader *reader) {
  String *name = read_name(reader);
  if (!name) reader_check(reader, "missing string");
  return name;
}

static Value read_string_constant(ByteReader *reader, uint32_t index) {
  ReadText *text = read_text(reader);
  if (!text) reader_refuse(reader, "damaged chunk: missing string");
  // Only a short one can be an atom. A long one is hashed once, however often it is named.
  if (text->length > SHORT_STRING_LENGTH) return value_string(string_of(reader, text));
  uint32_t hash = string_hash_bytes(text->bytes, text->length);
  return value_string(load_job_require(
      reader->job, script_constant(reader->script, index, text->bytes, text->length, hash)));
}

static Value read_payload(ByteReader *reader, Tag tag) {
  Value value = value_of_tag(tag);
  memcpy(&value.as, read_bytes(reader, sizeof value.as), sizeof value.as);
  return value;
}

static Value read_integer(ByteReader *reader) {
  if (!DIALECT_CHUNK_PACKS_INTEGERS || !reader->is_chunk) return read_payload(reader, TAG_INTEGER);
  uint64_t packed = read_up_to(reader, UINT64_MAX);
  return value_integer((int64_t)(packed & 1 ? ~(packed >> 1) : packed >> 1));
}

Value read_constant(ByteReader *reader, uint32_t index) {
  switch (read_byte(reader)) {
    case CHUNK_NIL: return value_nil();
    case CHUNK_FALSE: return value_boolean(false);
    case CHUNK_TRUE: return value_boolean(true);
    case CHUNK_INTEGER: return read_integer(reader);
    case CHUNK_FLOAT: return read_payload(reader, TAG_FLOAT);
    case CHUNK_SHORT_STRING:
    case CHUNK_LONG_STRING: return read_string_constant(reader, index);
    default: reader_refuse(reader, "damaged chunk: unknown kind of constant");
  }
}

void read_constants(ByteReader *reader, Bytecode *draft) {
  draft->constant_count = read_count(reader, 1);
  Value *constants = ARENA_NEW(&reader->job->arena, Value, draft->constant_count);
  for (uint32_t i = 0; i < draft->constant_count; i++) {
    value_store(&constants[i], read_constant(reader, i));
  }
  draft->constants = constants;
}
