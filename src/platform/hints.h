// What we tell the C compiler beyond ISO C: which branches are taken, what to inline, and what to
// check. gcc and clang both understand these forms.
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

// For one of two functions that a caller chooses between as its last act. Given two tail calls,
// clang 19 begins their epilogues before the branch and does not describe that to the unwinder.
#ifdef __clang__
#define NOT_TAIL_CALLED __attribute__((not_tail_called))
#else
#define NOT_TAIL_CALLED
#endif
