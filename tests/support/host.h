// What tests need in order to act as a host.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "apolune.h"
#include "lauxlib.h"
#include "lualib.h"

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

// A state with the standard libraries.
lua_State *host_open(void);

// Frees the scripts that only the cache holds, with their machine code.
void host_empty_cache(void);

// Makes the collector incremental, with steps of `step_percent` of the usual work for each
// 2^`step_bits` bytes.
void host_collect_in_steps(lua_State *L, int step_percent, int step_bits);

// A test whose `*state` is such a state. It leaves nothing in the cache for the next.
#define HOST_TEST(name) cmocka_unit_test_setup_teardown(name, host_set_up, host_tear_down)

// The same, and with --jit=eager it fails unless the test had something compiled.
#define HOT_TEST(name) cmocka_unit_test_setup_teardown(name, host_set_up, host_tear_down_hot)

int host_set_up(void **state);
int host_tear_down(void **state);
int host_tear_down_hot(void **state);

// For a C function: whether it returns to machine code.
bool host_caller_is_compiled(lua_State *L);

bool host_is_eager(void);
uint64_t host_counter(const char *name);
uint64_t host_compiled_count(void);  // here or by a compile server

// Runs `source` and leaves its results. It may be used on any thread, and prints any error.
bool host_try(lua_State *L, const char *source);
#define assert_runs(L, source) assert_true(host_try(L, source))

// The values on the stack, from the bottom, with spaces between. The text lasts until the next
// call.
const char *host_describe_stack(lua_State *L);
#define assert_stack(L, text) assert_string_equal(host_describe_stack(L), text)

// Calls `function` with the results of the expressions in `arguments`, and gives its error.
const char *host_error_of(lua_State *L, lua_CFunction function, const char *arguments);

// Runs `body` in a child process, and returns the status with which that exits, or 128 plus the
// signal that ends it.
int host_in_child(int (*body)(void *data), void *data);

#ifdef __cplusplus
}
#endif
