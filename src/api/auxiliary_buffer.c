// Building strings piece by piece.
//
// A buffer owns one stack slot. Once the text outgrows the space inside the luaL_Buffer, that slot
// holds a long string whose bytes are the buffer. So an error needs no clean-up, and a buffer that
// was asked for exactly the right size becomes its result without a copy.
#include "api/auxiliary.h"
#include "base/bytes.h"

enum { SLOT_ON_TOP = 1, SLOT_UNDER_VALUE = 2 };  // distances below L->top

static NOINLINE void buffer_grow(luaL_Buffer *buffer, size_t wanted_bytes, int slot_depth) {
  lua_State *L = buffer->L;
  if (wanted_bytes > (size_t)PTRDIFF_MAX - buffer->n)
    luaL_error(L, DIALECT_BUFFER_OVERFLOW_MESSAGE);

  size_t capacity = MAXIMUM(buffer->n + wanted_bytes, buffer->size * 2);
  String *storage = vm_new_long_string(L, capacity);
  buffer->b = memcpy(storage->bytes, buffer->b, buffer->n);
  buffer->size = capacity;
  heap_touch_thread(L);
  value_store(L->top - slot_depth, value_string(storage));
  vm_poll(L);
}

static ALWAYS_INLINE char *buffer_room(luaL_Buffer *buffer, size_t wanted_bytes, int slot_depth) {
  if (UNLIKELY(wanted_bytes > buffer->size - buffer->n)) {
    buffer_grow(buffer, wanted_bytes, slot_depth);
  }
  return buffer->b + buffer->n;
}

static ALWAYS_INLINE void buffer_append(luaL_Buffer *buffer, const char *bytes, size_t length,
                                        int slot_depth) {
  char *room = buffer_room(buffer, length, slot_depth);
  buffer->n += length;
  copy_bytes(room, bytes, length);
}

void luaL_buffinit(lua_State *L, luaL_Buffer *buffer) {
  vm_push(L, value_pointer(TAG_LIGHT_USERDATA, buffer));
  buffer->b = buffer->init.b;
  buffer->size = sizeof buffer->init.b;
  buffer->n = 0;
  buffer->L = L;
}

char *luaL_buffinitsize(lua_State *L, luaL_Buffer *buffer, size_t size_bytes) {
  luaL_buffinit(L, buffer);
  return buffer_room(buffer, size_bytes, SLOT_ON_TOP);
}

char *luaL_prepbuffsize(luaL_Buffer *buffer, size_t size_bytes) {
  return buffer_room(buffer, size_bytes, SLOT_ON_TOP);
}

void luaL_addlstring(luaL_Buffer *buffer, const char *bytes, size_t length) {
  buffer_append(buffer, bytes, length, SLOT_ON_TOP);
}

void luaL_addstring(luaL_Buffer *buffer, const char *text) {
  buffer_append(buffer, text, strlen(text), SLOT_ON_TOP);
}

void luaL_addvalue(luaL_Buffer *buffer) {
  lua_State *L = buffer->L;
  // The bytes are only copied, so the string need not be exposed.
  if (LIKELY(L->top[-1].tag == TAG_STRING) || lua_tostring(L, -1)) {
    const String *text = L->top[-1].as.string;
    buffer_append(buffer, string_bytes(text), text->length, SLOT_UNDER_VALUE);
  }
  L->top--;
}

void luaL_pushresult(luaL_Buffer *buffer) {
  lua_State *L = buffer->L;
  if (buffer->b != buffer->init.b && buffer->n == buffer->size) return;

  String *result = vm_new_string(L, buffer->b, buffer->n);
  heap_touch_thread(L);
  value_store(L->top - SLOT_ON_TOP, value_string(result));
  vm_poll(L);
}

void luaL_pushresultsize(luaL_Buffer *buffer, size_t added_bytes) {
  buffer->n += added_bytes;
  luaL_pushresult(buffer);
}

void luaL_addgsub(luaL_Buffer *buffer, const char *text, const char *old, const char *new) {
  for (;;) {
    const char *match = strstr(text, old);
    luaL_addlstring(buffer, text, match ? (size_t)(match - text) : strlen(text));
    if (!match) return;
    text = match + strlen(old);
    luaL_addstring(buffer, new);
  }
}

const char *luaL_gsub(lua_State *L, const char *text, const char *old, const char *new) {
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  luaL_addgsub(&buffer, text, old, new);
  luaL_pushresult(&buffer);
  return lua_tostring(L, -1);
}
