// Compiler hints and the few macros that every layer uses.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
// Lays this case out first, without treating the other as cold.
#define USUALLY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.65)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define NORETURN __attribute__((noreturn))
#define MUST_CHECK __attribute__((warn_unused_result))
#define FALLTHROUGH __attribute__((fallthrough))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNREACHABLE() (assert(!"unreachable"), __builtin_unreachable())

// How many items ahead a loop over pointers asks for what they point to.
enum { PREFETCH_DISTANCE = 16 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer) - offsetof(Type, member)))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(size, unit) (((size) + (unit) - 1) / (unit) * (unit))

// Words that threads share are plain fields, so that structs holding them can be copied into a
// compile job. Every concurrent access goes through these.
#define LOAD_RELAXED(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE_RELAXED(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define STORE_RELEASE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define ADD_RELAXED(field, amount) __atomic_add_fetch(&(field), amount, __ATOMIC_RELAXED)
#define OR_RELAXED(field, bits) __atomic_or_fetch(&(field), bits, __ATOMIC_RELAXED)
#define AND_RELAXED(field, bits) __atomic_and_fetch(&(field), bits, __ATOMIC_RELAXED)
#define COMPARE_EXCHANGE(field, expected, value) \
  __sync_bool_compare_and_swap(&(field), expected, value)
