// What the parts of `apolune.buffer` share.
#pragma once

#include "heap/buffers.h"
#include "lib/library.h"

int buffer_open(lua_State *L);

// The metatable of the isolate's buffers, which is made when it is first wanted. This neither
// throws nor collects, so a message can bring a buffer to an isolate that has not loaded the
// module. The isolate is reading. NULL out of memory.
Table *buffer_try_metatable(Isolate *isolate);

// ---- For writing methods ----

// The receiver, which is argument 1.
static ALWAYS_INLINE Buffer *check_buffer(lua_State *L) {
  Value value = argument(L, 1);
  if (UNLIKELY(!value_is_buffer(value))) argument_type_error(L, 1, "buffer");
  return buffer_of(value.as.userdata);
}

static inline size_t check_byte_count(lua_State *L, int number) {
  int64_t count = check_integer(L, number);
  check_argument(L, (uint64_t)count <= BUFFER_SIZE_LIMIT_BYTES, number, "number out of range");
  return (size_t)count;
}

static inline int return_receiver(lua_State *L) { return return_new(L, argument(L, 1)); }

// Throws unless a buffer may have that many bytes.
static inline void check_buffer_size(lua_State *L, size_t size_bytes) {
  if (UNLIKELY(size_bytes > BUFFER_SIZE_LIMIT_BYTES)) library_error(L, "buffer too large");
}

// buffer_reserve(), but it may collect and throw.
void buffer_require_room(lua_State *L, Buffer *buffer, size_t size_bytes);

// The bytes are not the buffer's own. It may collect and throw.
void buffer_append(lua_State *L, Buffer *buffer, const char *bytes, size_t length);

// ---- writing.c and reading.c, besides their built-ins ----

int buffer_method_free(lua_State *L);
int buffer_concatenate(lua_State *L);

// ---- encoding.c and decoding.c ----

int buffer_encode(lua_State *L);
int buffer_decode(lua_State *L);
int buffer_method_encode(lua_State *L);
int buffer_method_decode(lua_State *L);

// ---- pointers.c ----

int buffer_method_reserve(lua_State *L);
int buffer_method_commit(lua_State *L);
int buffer_method_ref(lua_State *L);
int buffer_method_putcdata(lua_State *L);

// The case of `set` that takes C data and a length.
int buffer_set_c_data(lua_State *L);
