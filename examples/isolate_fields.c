// A hundred states run one copy of machine code, which holds the address of none of them. It finds
// the running state through the root register, and passes that to a typed C function.
//
//   cc isolate_fields.c $(pkg-config --cflags --libs apolune) && ./a.out
#include <apolune.h>
#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STATE_COUNT = 100, CALL_COUNT = 1000, PATIENCE_SECONDS = 10 };

// What the host keeps for each state.
typedef struct Account {
  lua_Integer spent;
  int direct_count;  // calls that came straight from machine code
} Account;

// The interpreter makes the very first call, through a C function of the library. So a call that
// returns to any other address has come straight from machine code.
static void *library_caller;

static lua_Integer spend(apolune_Isolate *isolate, lua_Integer amount) {
  Account *account = *(Account **)apolune_extraspace(isolate);
  if (!library_caller) library_caller = __builtin_return_address(0);
  account->direct_count += __builtin_return_address(0) != library_caller;
  return account->spent += amount;
}

// The handler stays at the bottom of the stack.
static lua_State *open_state(Account *account) {
  lua_State *L = luaL_newstate();
  if (!L) exit(1);
  *(Account **)lua_getextraspace(L) = account;
  apolune_pushtyped(L, (apolune_Typed)spend, "integer(isolate, integer)");
  lua_setglobal(L, "spend");
  if (luaL_dostring(L, "return function(price) return spend(2 * price) > 0 end")) exit(1);
  return L;
}

static void call_handler(lua_State *L, int price) {
  lua_pushvalue(L, 1);
  lua_pushinteger(L, price);
  lua_call(L, 1, 0);
}

int main(void) {
  // One state makes the handler hot, and goes on until the compile thread has installed its code.
  Account first_account = {0};
  lua_State *first = open_state(&first_account);
  time_t deadline = time(NULL) + PATIENCE_SECONDS;
  while (!first_account.direct_count && time(NULL) < deadline) call_handler(first, 1);

  int direct_count = 0, right_count = 0;
  for (int price = 1; price <= STATE_COUNT; price++) {
    Account account = {0};
    lua_State *L = open_state(&account);
    for (int i = 0; i < CALL_COUNT; i++) call_handler(L, price);
    direct_count += account.direct_count;
    right_count += account.spent == (lua_Integer)2 * price * CALL_COUNT;
    lua_close(L);
  }

  uint64_t compiled_count;
  apolune_counter("jit.compiled", &compiled_count);
  printf("%d of %d new states found their own account\n", right_count, STATE_COUNT);
  printf("%d new states shared %d compilation, which made %d of their %d C calls directly\n",
         STATE_COUNT, (int)compiled_count, direct_count, STATE_COUNT * CALL_COUNT);
  lua_close(first);
  return right_count != STATE_COUNT;
}
