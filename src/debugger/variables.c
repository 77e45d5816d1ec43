// Listing and assigning are one walk over a container's children, so that they agree on the names.
#include "debugger/variables.h"

#include "debugger/descriptions.h"
#include "debugger/evaluation.h"
#include "debugger/stack.h"
#include "lauxlib.h"

enum {
  SORTED_KEY_LIMIT = 500,
  COUNTED_KEY_LIMIT = 1 << 20,
  COROUTINE_FRAME_LIMIT = 200,
};

// The store has each value under its handle. For a frame of a coroutine that value is the
// coroutine, and the frame's number is under the negated handle.
static const char ERROR_KEY[] = "error";

void variables_keep_error(lua_State *L) { lua_setfield(L, VISIT_STORE, ERROR_KEY); }

// ---- Describing a variable ----

// Pops a value.
static uint32_t make_handle(lua_State *L) {
  lua_Integer handle = (lua_Integer)lua_rawlen(L, VISIT_STORE) + 1;
  lua_rawseti(L, VISIT_STORE, handle);
  return (uint32_t)handle;
}

// A table with holes may have a border that is far beyond its items.
static uint32_t indexed_count(lua_State *L, int table) {
  lua_Unsigned length = lua_rawlen(L, table);
  return length < INT32_MAX ? (uint32_t)length : 0;
}

static bool is_indexed(lua_State *L, int key, uint32_t count) {
  return lua_isinteger(L, key) && (lua_Unsigned)lua_tointeger(L, key) - 1 < count;
}

static bool has_metatable(lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) return false;
  lua_pop(L, 1);
  return true;
}

// In a very large table it is only a guess, but never a wrong 0, since clients would not ask.
static uint32_t named_count(lua_State *L, int table) {
  uint32_t indexed = indexed_count(L, table), count = has_metatable(L, table), seen = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    count += !is_indexed(L, -2, indexed);
    if (++seen < COUNTED_KEY_LIMIT) continue;
    lua_pop(L, 2);
    return MAXIMUM(count, 1);
  }
  return count;
}

static bool has_other_children(lua_State *L, int index) {
  int top = lua_gettop(L), type = lua_type(L, index);
  StackWalk walk;
  bool has_any = type == LUA_TFUNCTION ? lua_getupvalue(L, index, 1) != NULL
                 : type == LUA_TTHREAD
                     ? stack_find(lua_tothread(L, index), 0, &walk)
                     : type == LUA_TUSERDATA &&
                           (has_metatable(L, index) || lua_getiuservalue(L, index, 1) > LUA_TNIL);
  lua_settop(L, top);
  return has_any;
}

static void add_fields(Packet *reply, const char *name, const char *value, const char *type) {
  packet_add_text(reply, name);
  packet_add_text(reply, value);
  packet_add_text(reply, type);
}

static void add_children(Packet *reply, uint32_t handle, uint32_t indexed, uint32_t named) {
  packet_add_number(reply, handle);
  packet_add_number(reply, indexed);
  packet_add_number(reply, named);
}

void variables_add(lua_State *L, Packet *reply, size_t limit_bytes) {
  int value = lua_gettop(L);
  const char *description = describe_value(L, value, limit_bytes);
  add_fields(reply, lua_tostring(L, value - 1), description, luaL_typename(L, value));
  uint32_t indexed = lua_istable(L, value) ? indexed_count(L, value) : 0;
  uint32_t named = lua_istable(L, value) ? named_count(L, value) : 0;
  bool has_children = indexed || named || has_other_children(L, value);
  lua_settop(L, value);
  add_children(reply, has_children ? make_handle(L) : 0, indexed, named);
  lua_settop(L, value - 2);
}

// Several results are shown in a row, and expand as a list.
void variables_add_results(lua_State *L, Packet *reply, int count) {
  int first = lua_gettop(L) - count + 1;
  lua_pushliteral(L, "");
  if (count == 1) {
    lua_insert(L, first);
    return variables_add(L, reply, LONG_DESCRIPTION_BYTES);
  }
  for (int i = 0; i < count && lua_rawlen(L, -1) < LONG_DESCRIPTION_BYTES; i++) {
    lua_pushstring(L, i ? ", " : "");
    describe_value(L, first + i, SHORT_DESCRIPTION_BYTES);
    lua_concat(L, 3);
  }
  add_fields(reply, "", lua_tostring(L, -1), "");
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushvalue(L, first + i);
    lua_rawseti(L, -2, i + 1);
  }
  add_children(reply, count ? make_handle(L) : 0, 0, 0);
  lua_settop(L, first - 1);
}

// ---- Walks ----

// It either lists children in `reply`, or looks for the one that is `wanted`.
typedef struct Walk {
  lua_State *L;
  ChildFilter filter;
  uint32_t skip_count;
  uint32_t room;  // it ends at 0
  bool has_more;  // than there was room for
  Packet *reply;
  const char *wanted;
  int new_value;  // its stack index
} Walk;

// Whether the next child is to be offered. Asking counts it.
static bool wants_next(Walk *walk) {
  walk->has_more |= !walk->room;
  if (!walk->skip_count) return walk->room;
  walk->skip_count--;
  return false;
}

// Pops a child's name and value. If it is the wanted one, this pushes its new value and returns
// true, and the caller stores that.
static bool offer(Walk *walk) {
  lua_State *L = walk->L;
  if (!walk->wanted) {
    variables_add(L, walk->reply, SHORT_DESCRIPTION_BYTES);
    walk->room--;
    return false;
  }
  bool is_wanted = strcmp(lua_tostring(L, -2), walk->wanted) == 0;
  lua_pop(L, 2);
  if (!is_wanted) return false;
  walk->room = 0;
  lua_pushvalue(L, walk->new_value);
  return true;
}

// The same for a value that is on top, and has no name yet. It is popped even if it is not wanted.
static bool offer_as(Walk *walk, const char *format, const char *name, int number) {
  if (!wants_next(walk)) {
    lua_pop(walk->L, 1);
    return false;
  }
  lua_pushfstring(walk->L, format, name, number);
  lua_insert(walk->L, -2);
  return offer(walk);
}

static void offer_constant(Walk *walk, const char *name) {
  if (offer_as(walk, "%s", name, 0)) luaL_error(walk->L, "%s cannot be assigned", name);
}

static bool is_shadowed(lua_State *L, const lua_Debug *frame, int number, const char *name) {
  for (const char *later; (later = lua_getlocal(L, frame, ++number)) && *later;) {
    lua_pop(L, 1);
    if (strcmp(later, name) == 0) return true;
  }
  return false;
}

// The VM's own variables have names in parentheses.
static void walk_locals(Walk *walk, const lua_Debug *frame) {
  lua_State *L = walk->L;
  const char *name;
  for (int number = 1; (name = lua_getlocal(L, frame, number)); number++) {
    if (*name == '(') {
      lua_pop(L, 1);
    } else if (offer_as(walk, is_shadowed(L, frame, number, name) ? "%s (shadowed, %d)" : "%s",
                        name, number)) {
      lua_setlocal(L, frame, number);
    }
  }
  for (int number = 1; lua_getlocal(L, frame, -number); number++) {
    if (offer_as(walk, "%s[%d]", "...", number)) lua_setlocal(L, frame, -number);
  }
}

// Those of a C function have no names.
static void walk_upvalues(Walk *walk, int function) {
  lua_State *L = walk->L;
  const char *name;
  for (int number = 1; (name = lua_getupvalue(L, function, number)); number++) {
    bool has_name = *name && *name != '(';
    if (offer_as(walk, has_name ? "%s" : "(%s %d)", has_name ? name : "upvalue", number)) {
      lua_setupvalue(L, function, number);
    }
  }
}

// For the key on top of the stack, which stays there.
static void offer_field(Walk *walk, int table) {
  lua_State *L = walk->L;
  if (!wants_next(walk)) return;
  describe_key(L, -1);
  lua_pushvalue(L, -2);
  lua_rawget(L, table);
  if (!offer(walk)) return;
  lua_pushvalue(L, -2);
  lua_insert(L, -2);
  lua_rawset(L, table);
}

// Pops a string into its place in a sorted list.
static void insert_sorted(lua_State *L, int list) {
  lua_Integer at = (lua_Integer)lua_rawlen(L, list) + 1;
  for (; lua_rawgeti(L, list, at - 1) != LUA_TNIL && lua_compare(L, -2, -1, LUA_OPLT); at--) {
    lua_rawseti(L, list, at);
  }
  lua_pop(L, 1);
  lua_rawseti(L, list, at);
}

static void walk_sorted_strings(Walk *walk, int table) {
  lua_State *L = walk->L;
  lua_newtable(L);
  int list = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING) continue;
    lua_pushvalue(L, -2);
    insert_sorted(L, list);
  }
  for (int i = 1; lua_rawgeti(L, list, i) != LUA_TNIL; i++, lua_pop(L, 1)) offer_field(walk, table);
  lua_settop(L, list - 1);
}

static void walk_table(Walk *walk, int table) {
  lua_State *L = walk->L;
  uint32_t indexed = indexed_count(L, table);
  uint32_t listed = walk->filter & CHILDREN_INDEXED ? indexed : 0;
  uint32_t skipped = MINIMUM(walk->skip_count, listed);
  walk->skip_count -= skipped;
  for (uint32_t index = skipped + 1; index <= listed && !walk->has_more; index++, lua_pop(L, 1)) {
    lua_pushinteger(L, index);
    offer_field(walk, table);
  }
  if (!(walk->filter & CHILDREN_NAMED) || walk->has_more) return;
  bool sorts = named_count(L, table) <= SORTED_KEY_LIMIT;
  if (sorts) walk_sorted_strings(walk, table);
  int top = lua_gettop(L);
  for (lua_pushnil(L); !walk->has_more && lua_next(L, table);) {
    lua_pop(L, 1);
    if (!is_indexed(L, -1, indexed) && !(sorts && lua_type(L, -1) == LUA_TSTRING)) {
      offer_field(walk, table);
    }
  }
  lua_settop(L, top);
}

static void walk_user_values(Walk *walk, int userdata) {
  int number = 1;
  for (; lua_getiuservalue(walk->L, userdata, number) != LUA_TNONE; number++) {
    if (offer_as(walk, "(%s %d)", "user value", number))
      lua_setiuservalue(walk->L, userdata, number);
  }
  lua_pop(walk->L, 1);
}

static void list_frames(Walk *walk, int coroutine) {
  lua_State *L = walk->L, *thread = lua_tothread(L, coroutine);
  StackWalk found;
  for (uint32_t number = 0; number < COROUTINE_FRAME_LIMIT && stack_find(thread, number, &found) &&
                            found.thread == thread;
       number++) {
    if (!wants_next(walk)) continue;
    char title[FRAME_TITLE_BYTES];
    stack_title(&found, title);
    int line = frame_line(&found.frame);
    const char *name = lua_pushfstring(L, "(frame %d)", (int)number + 1);
    const char *value = lua_pushfstring(L, line > 0 ? "%s, line %d" : "%s", title, line);
    add_fields(walk->reply, name, value, "frame");
    lua_pop(L, 2);
    lua_pushvalue(L, coroutine);
    uint32_t handle = make_handle(L);
    lua_pushinteger(L, number);
    lua_rawseti(L, VISIT_STORE, -(lua_Integer)handle);
    add_children(walk->reply, handle, 0, 0);
    walk->room--;
  }
}

// For the value on top of the stack.
static void walk_value(Walk *walk) {
  lua_State *L = walk->L;
  int value = lua_gettop(L), type = lua_type(L, value);
  if (type == LUA_TTABLE) walk_table(walk, value);
  if (!(walk->filter & CHILDREN_NAMED)) return;
  if (type == LUA_TFUNCTION) walk_upvalues(walk, value);
  if (type == LUA_TUSERDATA) walk_user_values(walk, value);
  if (type == LUA_TTHREAD && walk->reply) list_frames(walk, value);
  if ((type == LUA_TTABLE || type == LUA_TUSERDATA) && lua_getmetatable(L, value)) {
    offer_constant(walk, "(metatable)");
  }
}

static void walk_handle(Walk *walk, uint32_t handle) {
  lua_State *L = walk->L;
  bool is_frame = lua_rawgeti(L, VISIT_STORE, -(lua_Integer)handle) != LUA_TNIL;
  if (lua_rawgeti(L, VISIT_STORE, handle) == LUA_TNIL) luaL_error(L, "there is no such value");
  if (!is_frame) return walk_value(walk);
  lua_Debug frame;
  visit_find_frame(L, lua_tothread(L, -1), (uint32_t)lua_tointeger(L, -2), &frame);
  if (walk->filter & CHILDREN_NAMED) walk_locals(walk, &frame);
}

static void walk_container(Walk *walk, const Visit *visit, Container container) {
  lua_State *L = walk->L;
  if (container.kind == CONTAINER_VALUE) return walk_handle(walk, container.number);
  lua_Debug frame;
  visit_find_frame(L, visit->visited, container.number, &frame);
  if (container.kind == CONTAINER_GLOBALS) {
    evaluation_push_globals(L, &frame);
    walk_value(walk);
  } else if (container.kind == CONTAINER_UPVALUES) {
    lua_getinfo(L, "f", &frame);
    walk_value(walk);
  } else if (walk->filter & CHILDREN_NAMED) {
    walk_locals(walk, &frame);
    if (container.number == 0 && lua_getfield(L, VISIT_STORE, ERROR_KEY) != LUA_TNIL) {
      offer_constant(walk, "(error)");
    }
  }
}

void variables_list(lua_State *L, const Visit *visit, Container container, ChildFilter filter,
                    uint32_t first, uint32_t count, Packet *reply) {
  Walk walk = {L, filter, first, MINIMUM(count, LISTING_LIMIT), .reply = reply};
  walk_container(&walk, visit, container);
  if (!walk.has_more || count <= LISTING_LIMIT) return;
  add_fields(reply, "...", "there are more than can be listed", "");
  add_children(reply, 0, 0, 0);
}

void variables_assign(lua_State *L, const Visit *visit, Container container, const char *name) {
  Walk walk = {L, CHILDREN_ALL, .room = 1, .wanted = name, .new_value = lua_gettop(L)};
  walk_container(&walk, visit, container);
  if (walk.room) luaL_error(L, "there is no variable '%s'", name);
  lua_settop(L, walk.new_value);
}
