// A host that gives Lua three plain C functions, which hot Lua code calls directly.
//
//   cc typed_calls.c $(pkg-config --cflags --libs apolune) && ./a.out
#include <apolune.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

enum { BUCKET_COUNT = 10 };

typedef struct Histogram {
  lua_Integer counts[BUCKET_COUNT];
} Histogram;

// What the host keeps for each state.
typedef struct Tenant {
  lua_Integer recorded_count;
} Tenant;

static lua_Number square(lua_Number x) { return x * x; }

static void record(apolune_Isolate *isolate, Histogram *histogram, lua_Number value) {
  if (!(value >= 0 && value < 1)) {
    apolune_fail(isolate, "value out of range");
    return;
  }
  Tenant *tenant = *(Tenant **)apolune_extraspace(isolate);
  tenant->recorded_count++;
  histogram->counts[(int)(value * BUCKET_COUNT)]++;
}

static lua_Integer lowest(const Histogram *histogram) { return histogram->counts[0]; }

// Making an object needs the state, so this one is an ordinary C function.
static int new_histogram(lua_State *L) {
  *(Histogram *)lua_newuserdatauv(L, sizeof(Histogram), 0) = (Histogram){0};
  luaL_setmetatable(L, "Histogram");
  return 1;
}

static const char script[] =
    "local histogram = new_histogram()\n"
    "for i = 0, 999999 do record(histogram, square(i / 1e6)) end\n"
    "print(lowest(histogram))\n"
    "print(select(2, pcall(record, histogram, 2)))\n"
    "print(select(2, pcall(record, {}, 0.5)))\n";

int main(void) {
  Tenant tenant = {0};
  lua_State *L = luaL_newstate();
  if (!L) return 1;
  luaL_openlibs(L);
  *(Tenant **)lua_getextraspace(L) = &tenant;

  luaL_newmetatable(L, "Histogram");
  lua_register(L, "new_histogram", new_histogram);
  apolune_pushtyped(L, (apolune_Typed)square, "number(number)");
  lua_setglobal(L, "square");
  apolune_pushtyped(L, (apolune_Typed)record, "void(isolate, Histogram, number)");
  lua_setglobal(L, "record");
  apolune_pushtyped(L, (apolune_Typed)lowest, "integer(Histogram)");
  lua_setglobal(L, "lowest");

  int has_failed = luaL_dostring(L, script);
  if (has_failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  printf("%lld recorded\n", (long long)tenant.recorded_count);
  lua_close(L);
  return has_failed;
}
