// A C++ host that prints what it sees of errors, yields and exceptions. exceptions_test.sh runs it
// on Debian's liblua5.4-c++ and on ours.
#include <pthread.h>

#include <cstdio>
#include <exception>
#include <lua.hpp>
#include <stdexcept>
#include <string>

namespace {

int alive;

struct Guard {
  Guard() { alive++; }
  Guard(const Guard &) = delete;
  ~Guard() { alive--; }
};

// Its destructor uses the state while an error is on its way.
struct Reference {
  explicit Reference(lua_State *state) : L(state) {
    lua_newtable(L);
    number = luaL_ref(L, LUA_REGISTRYINDEX);
  }
  Reference(const Reference &) = delete;
  ~Reference() {
    luaL_unref(L, LUA_REGISTRYINDEX, number);
    lua_getglobal(L, "on_release");
    lua_pcall(L, 0, 0, 0);
  }
  lua_State *L;
  int number;
};

void call_argument(lua_State *L) { lua_call(L, lua_gettop(L) - 1, 0); }

int guarded_call(lua_State *L) {
  Guard guard;
  call_argument(L);
  return 0;
}

int guarded_check(lua_State *L) {
  Guard guard;
  luaL_checkinteger(L, 1);
  return 0;
}

int referring_call(lua_State *L) {
  Reference reference(L);
  call_argument(L);
  return 0;
}

int go_on(lua_State *L, int status, lua_KContext) {
  lua_pushinteger(L, status);
  return 1;
}

int guarded_yield(lua_State *L) {
  Guard guard;
  return lua_yieldk(L, lua_gettop(L), 0, go_on);
}

int guarded_pcallk(lua_State *L) {
  Guard guard;
  return go_on(L, lua_pcallk(L, 0, 0, 0, 0, go_on), 0);
}

int throw_own(lua_State *L) {
  Guard guard;
  lua_pushliteral(L, "on top");
  throw std::runtime_error("the host's");
}

// Gives the status and the value of a protected call.
int status_of(lua_State *L) {
  lua_pushinteger(L, lua_pcall(L, lua_gettop(L) - 1, 1, 0));
  lua_insert(L, -2);
  return 2;
}

// What binding libraries do: every exception becomes an error with a message.
int translate(lua_State *L) {
  try {
    call_argument(L);
    return 0;
  } catch (const std::exception &exception) {
    lua_pushstring(L, exception.what());
  } catch (...) {
    lua_pushliteral(L, "not a std::exception");
  }
  return lua_error(L);
}

int rethrow(lua_State *L) {
  try {
    call_argument(L);
  } catch (...) {
    std::puts("seen on its way");
    throw;
  }
  return 0;
}

// As a host does to carry an exception across a library that is written in C.
int carry(lua_State *L) {
  std::exception_ptr carried;
  try {
    call_argument(L);
  } catch (...) {
    carried = std::current_exception();
  }
  if (carried) std::rethrow_exception(carried);
  return 0;
}

int count_alive(lua_State *L) {
  lua_pushinteger(L, alive);
  return 1;
}

const char *const script = R"(
  local function show(what, ...) print(what, alive(), ...) end
  local function fail() error("failed", 0) end
  for round = 1, 300 do
    -- By the last round, the JIT has had reason to compile these.
    local say = round == 300 and show or function() end
    say("call", pcall(guarded_call, guarded_call, fail))
    say("check", (pcall(guarded_check, "x")))
    say("operator", (pcall(guarded_call, function() return round + {} end)))
    say("handler", xpcall(guarded_call, function(e) return e .. " with " .. alive() end, fail))
    say("sort", pcall(guarded_call, table.sort, { 1, 2 }, function() guarded_call(fail) end))
    say("dead", coroutine.resume(coroutine.create(guarded_call), fail))
    local yielder = coroutine.wrap(function() return guarded_yield("out") end)
    say("yield", yielder())
    say("resumed", yielder())
    local through = coroutine.wrap(function()
      return guarded_pcallk(function() guarded_yield("deep") fail() end)
    end)
    say("yield through", through())
    say("error after", through())
    local releases = 0
    function on_release() releases = releases + 1 pcall(error) end
    say("destructor", pcall(referring_call, fail))
    say("destructor", (pcall(referring_call, function() return round + {} end)), releases)
    say("own", pcall(throw_own))
    say("own status", status_of(guarded_call, throw_own))
    say("own, no handler", xpcall(throw_own, print))
    local closed
    say("own closes", status_of(function()
      local _ <close> = setmetatable({}, { __close = function() closed = true end })
      throw_own()
    end))
    say("closed", closed)
    say("own in coroutine", coroutine.resume(coroutine.create(throw_own)))
    say("translated", pcall(translate, throw_own))
    say("translated", pcall(translate, fail))
    say("carried", pcall(carry, guarded_call, fail))
  end
  show("rethrown", pcall(rethrow, fail))
  local function overflow() return guarded_call(overflow) end
  show("overflow", pcall(overflow))
)";

const char *read_and_throw(lua_State *, void *, size_t *) { throw std::runtime_error("reader"); }
int write_and_throw(lua_State *, const void *, size_t, void *) {
  throw std::runtime_error("writer");
}
int panic_and_throw(lua_State *L) { throw std::string(lua_tostring(L, -1)); }

// These meet the host with no protected call in between.
void run_unprotected(lua_State *L) {
  std::printf("load %d\n", lua_load(L, read_and_throw, nullptr, "=reader", nullptr));
  luaL_loadstring(L, "pcall(type, 1) coroutine.wrap(type)(1) throw_own()");
  try {
    lua_dump(L, write_and_throw, nullptr, 0);
  } catch (const std::exception &exception) {
    std::printf("caught %s\n", exception.what());
  }
  try {
    lua_call(L, 0, 0);
  } catch (const std::exception &exception) {
    std::printf("caught %s, %d alive\n", exception.what(), alive);
  }
  lua_State *coroutine = lua_newthread(L);
  lua_pushcfunction(coroutine, throw_own);
  int result_count;
  std::printf("resume %d\n", lua_resume(coroutine, L, 0, &result_count));
  lua_atpanic(L, panic_and_throw);
  luaL_loadstring(L, "error('unprotected', 0)");
  try {
    lua_call(L, 0, 0);
  } catch (const std::string &message) {
    std::printf("panic %s\n", message.c_str());
  }
}

int end_thread(lua_State *) {
  Guard guard;
  pthread_exit(nullptr);
}

void *exit_in_protected_call(void *) {
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, guarded_call);
  lua_pushcfunction(L, end_thread);
  lua_pcall(L, 1, 0, 0);
  std::puts("the thread went on");
  return nullptr;
}

}  // namespace

// With an argument, it does what PUC Lua cannot: a thread exits from inside a protected call.
int main(int word_count, char **) {
  if (word_count > 1) {
    pthread_t thread;
    if (pthread_create(&thread, nullptr, exit_in_protected_call, nullptr) != 0) return 1;
    pthread_join(thread, nullptr);
    std::printf("%d alive\n", alive);
    return 0;
  }
  const luaL_Reg functions[] = {{"guarded_call", guarded_call},
                                {"guarded_check", guarded_check},
                                {"guarded_yield", guarded_yield},
                                {"guarded_pcallk", guarded_pcallk},
                                {"referring_call", referring_call},
                                {"throw_own", throw_own},
                                {"status_of", status_of},
                                {"translate", translate},
                                {"rethrow", rethrow},
                                {"carry", carry},
                                {"alive", count_alive},
                                {nullptr, nullptr}};
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_pushglobaltable(L);
  luaL_setfuncs(L, functions, 0);
  if (luaL_dostring(L, script)) std::printf("failed: %s\n", lua_tostring(L, -1));
  run_unprotected(L);
  lua_close(L);
}
