// Reads a serialised value, which may be damaged or hostile; see serialised.h. Each function that
// returns a bool returns false out of memory.
#include "lib/buffer/serialised.h"
#include "vm/allocation.h"
#include "vm/foreign/type_making.h"

// What lasts while one value is decoded.
typedef struct Request {
  Dictionaries dictionaries;
  const char *bytes;
  size_t length;
  // Making this may collect, so an attempt that lacks it gives up and asks for it.
  Userdata *complex_type;
  bool wants_complex_type;
} Request;

typedef struct Decoder {
  lua_State *L;
  Dictionaries dictionaries;
  const char *cursor;
  const char *end;
  // How many values the tables so far have announced that are yet to be read. Each takes at least a
  // byte, so tables that announce more than the input can hold are refused before they are made.
  size_t awaited_count;
} Decoder;

// A table that still awaits values. It has been stored in its holder already.
typedef struct Level {
  Table *table;
  uint32_t items_left;  // with the zero item
  uint32_t pairs_left;
  bool awaits_zero_item;
  // The zero item until the other items are in place, since storing it may resize the array part.
  // After that, the key whose value comes next. Otherwise nil.
  Value held;
} Level;

// ---- Bytes ----

static NORETURN COLD void report_truncation(lua_State *L) {
  library_error(L, "unexpected end of buffer");
}

static ALWAYS_INLINE const char *take(Decoder *decoder, size_t size_bytes) {
  const char *bytes = decoder->cursor;
  if (UNLIKELY((size_t)(decoder->end - bytes) < size_bytes)) report_truncation(decoder->L);
  decoder->cursor = bytes + size_bytes;
  return bytes;
}

// An unsigned number of up to eight bytes.
static ALWAYS_INLINE uint64_t read_bits(Decoder *decoder, size_t size_bytes) {
  uint64_t bits = 0;
  memcpy(&bits, take(decoder, size_bytes), size_bytes);
  return bits;
}

static ALWAYS_INLINE uint32_t read_count(Decoder *decoder) {
  uint32_t first = (uint32_t)read_bits(decoder, 1);
  if (LIKELY(first < LEAST_TWO_BYTE_COUNT)) return first;
  if (first == FIVE_BYTE_PREFIX) return (uint32_t)read_bits(decoder, 4);
  uint32_t high = first - LEAST_TWO_BYTE_COUNT;
  return LEAST_TWO_BYTE_COUNT + (high << 8 | (uint32_t)read_bits(decoder, 1));
}

// ---- Values ----

static NORETURN COLD void refuse_code(lua_State *L, uint32_t code) {
  char text[sizeof "0x12345678"];
  snprintf(text, sizeof text, "0x%02x", code);
  library_error(L, "cannot deserialize tag %s", text);
}

static Value read_known(Decoder *decoder, const Table *dictionary, Tag tag) {
  int64_t position = (int64_t)read_count(decoder) + 1;
  Value entry = dictionary ? table_get_integer(dictionary, position) : value_nil();
  if (entry.tag != tag) {
    library_error(decoder->L, "cannot deserialize dictionary index %I", (lua_Integer)position);
  }
  return entry;
}

// A script in the sandbox must not be able to hand its host an address of its own choosing.
static Value read_pointer(Decoder *decoder, uint32_t code) {
  if (decoder->L->isolate->libraries.is_sandboxed) refuse_code(decoder->L, code);
  uint64_t bits = code == SERIAL_POINTER_32 ? read_bits(decoder, 4) : read_bits(decoder, 8);
  return value_pointer(TAG_LIGHT_USERDATA, (void *)(uintptr_t)bits);
}

static ALWAYS_INLINE Value read_scalar(Decoder *decoder, uint32_t code) {
  switch (code) {
    case SERIAL_NIL: return value_nil();
    case SERIAL_FALSE: return value_boolean(false);
    case SERIAL_TRUE: return value_boolean(true);
    case SERIAL_NULL: return value_pointer(TAG_LIGHT_USERDATA, NULL);
    case SERIAL_POINTER_32:
    case SERIAL_POINTER_64: return read_pointer(decoder, code);
    case SERIAL_INT32: return value_integer((int32_t)read_bits(decoder, 4));
    case SERIAL_INT64:
    case SERIAL_UINT64: return value_integer((int64_t)read_bits(decoder, 8));
    case SERIAL_FLOAT: return value_float((Payload){.bits = read_bits(decoder, 8)}.number);
    case SERIAL_KNOWN_STRING: return read_known(decoder, decoder->dictionaries.strings, TAG_STRING);
    default: refuse_code(decoder->L, code);
  }
}

// NULL out of memory, or for want of the type.
static ALWAYS_INLINE Userdata *read_complex(Decoder *decoder, Request *request) {
  Isolate *isolate = decoder->L->isolate;
  if (isolate->libraries.is_sandboxed) refuse_code(decoder->L, SERIAL_COMPLEX);
  const char *bytes = take(decoder, SERIAL_COMPLEX_BYTES);
  request->wants_complex_type = !request->complex_type;
  if (request->wants_complex_type) return NULL;
  Userdata *data = foreign_try_new(isolate, request->complex_type, SERIAL_COMPLEX_BYTES);
  if (data) memcpy(foreign_address(data), bytes, SERIAL_COMPLEX_BYTES);
  return data;
}

static bool starts_table(uint32_t code) {
  return code >= SERIAL_TABLE && code <= SERIAL_KNOWN_METATABLE;
}

// The metatable is stored as it is, and the table is not watched for finalization. Otherwise
// damaged data could have a finalizer called on a table that was never completed.
static bool start_table(Decoder *decoder, uint32_t code, Level *level) {
  lua_State *L = decoder->L;
  Table *metatable = NULL;
  if (code == SERIAL_KNOWN_METATABLE) {
    metatable =
        vm_filled(L, read_known(decoder, decoder->dictionaries.metatables, TAG_TABLE).as.table);
    code = read_count(decoder);
    if (!starts_table(code) || code == SERIAL_KNOWN_METATABLE) refuse_code(L, code);
  }
  bool has_items = code & (SERIAL_WITH_ITEMS_FROM_0 | SERIAL_WITH_ITEMS_FROM_1);
  uint32_t item_count = has_items ? read_count(decoder) : 0;
  if (code & SERIAL_WITH_ITEMS_FROM_1 && item_count) item_count--;
  uint32_t pair_count = code & SERIAL_WITH_PAIRS ? read_count(decoder) : 0;
  decoder->awaited_count += item_count + 2 * (size_t)pair_count;
  if (decoder->awaited_count > (size_t)(decoder->end - decoder->cursor)) report_truncation(L);

  Table *table = table_new(L->isolate, pair_count, item_count);
  if (!table) return false;
  table->metatable = metatable;
  *level = (Level){table, item_count, pair_count, code & SERIAL_WITH_ITEMS_FROM_0 && item_count,
                   value_nil()};
  return true;
}

// ---- Filling tables ----

// The table is new, so it needs no barrier.
static ALWAYS_INLINE bool add_item(Isolate *isolate, Level *level, Value item) {
  Table *table = level->table;
  if (UNLIKELY(level->awaits_zero_item)) {
    level->awaits_zero_item = false;
    level->held = item;
  } else {
    cell_store(table->array, table->array_length++, item);
  }
  if (--level->items_left || level->held.tag == TAG_NIL) return true;
  Value zero_item = level->held;
  level->held = value_nil();
  return table_set_integer(isolate, table, 0, zero_item) == STORE_DONE;
}

static ALWAYS_INLINE bool add_pair(lua_State *L, Table *table, Value key, Value value) {
  // A new string always takes a new slot, so it need not be looked for first.
  uint32_t slot_count = table->shape->count;
  bool is_string = key.tag == TAG_STRING && value.tag != TAG_NIL;
  bool is_repeated = !is_string && table_get(table, key).tag != TAG_NIL;
  StoreStatus status = is_string ? table_set_string(L->isolate, table, key.as.string, value)
                                 : table_set(L->isolate, table, key, value);
  if (UNLIKELY(status == STORE_NAN_KEY)) library_error(L, "table index is NaN");
  if (UNLIKELY(status != STORE_DONE)) return false;
  if (UNLIKELY(is_repeated || (is_string && table->shape->count == slot_count))) {
    library_error(L, "duplicate table key");
  }
  return true;
}

static ALWAYS_INLINE bool add_to_table(lua_State *L, Level *level, Value value) {
  if (level->items_left) return add_item(L->isolate, level, value);
  Value key = level->held;
  if (key.tag == TAG_NIL) {
    if (UNLIKELY(value.tag == TAG_NIL)) library_error(L, "table index is nil");
    level->held = value;
    return true;
  }
  level->held = value_nil();
  level->pairs_left--;
  return add_pair(L, level->table, key, value);
}

// ---- The whole value ----

// Pushes the value, and returns where it ends. NULL out of memory.
static const char *try_to_decode(lua_State *L, Request *request) {
  READING(L->isolate);
  Decoder decoder = {L, request->dictionaries, request->bytes, request->bytes + request->length,
                     .awaited_count = 1};
  Level levels[SERIAL_DEPTH_LIMIT];
  Value root = value_nil();
  int depth = 0;
  for (size_t step = 1; decoder.awaited_count; step++) {
    limits_check_at_step(L, step);
    while (depth && !levels[depth - 1].items_left && !levels[depth - 1].pairs_left) depth--;
    Level *holder = depth ? &levels[depth - 1] : NULL;
    decoder.awaited_count--;
    uint32_t code = read_count(&decoder);
    Value value;
    if (code >= SERIAL_STRING) {
      size_t size_bytes = code - SERIAL_STRING;
      String *string = string_new(L->isolate, take(&decoder, size_bytes), size_bytes);
      if (!string) return NULL;
      value = value_string(string);
    } else if (starts_table(code)) {
      if (depth == SERIAL_DEPTH_LIMIT) library_error(L, "too deep to deserialize");
      if (!start_table(&decoder, code, &levels[depth])) return NULL;
      value = value_table(levels[depth++].table);
    } else if (UNLIKELY(code == SERIAL_COMPLEX)) {
      Userdata *data = read_complex(&decoder, request);
      if (!data) return NULL;
      value = value_userdata(data);
    } else {
      value = read_scalar(&decoder, code);
    }
    if (!holder) root = value;
    if (holder && !add_to_table(L, holder, value)) return NULL;
  }
  vm_push(L, root);
  return decoder.cursor;
}

// Nothing keeps the type alive, so it is found again after a collection.
static const char *try_with_types(lua_State *L, Request *request) {
  request->complex_type = NULL;
  const char *end = try_to_decode(L, request);
  if (LIKELY(!request->wants_complex_type)) return end;
  Userdata *part = foreign_scalar_type(L, SCALAR_DOUBLE);
  request->complex_type = foreign_derived(L, FOREIGN_KIND_COMPLEX, part, 2, TYPE_IS_KEPT);
  request->wants_complex_type = false;
  return try_to_decode(L, request);
}

// Pushes the value, and returns how many bytes it took.
static size_t decode(lua_State *L, Dictionaries dictionaries, const char *bytes, size_t length) {
  Request request = {dictionaries, bytes, length};
  return (size_t)(ALLOCATE_OR_THROW(L, try_with_types(L, &request)) - bytes);
}

int buffer_decode(lua_State *L) {
  const String *string = check_string_or_view(L, 1);
  if (decode(L, (Dictionaries){0}, string_bytes(string), string->length) != string->length) {
    library_error(L, "left-over data in buffer");
  }
  vm_poll(L);
  return 1;
}

int buffer_method_decode(lua_State *L) {
  Buffer *buffer = check_buffer(L);
  Dictionaries dictionaries = buffer_dictionaries(L, buffer);
  buffer_consume(buffer, decode(L, dictionaries, buffer_contents(buffer), buffer_length(buffer)));
  vm_poll(L);
  return 1;
}
