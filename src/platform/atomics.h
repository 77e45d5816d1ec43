// Atomic operations on words that threads share. Every atomic access in C goes through these
// macros, and scripts/check_boundaries.py keeps it so. Each is named for its memory order, as C11
// defines the orders.
//
// The words are plain fields and not `_Atomic`, so that a struct that holds them can be copied into
// a compile job. A field's comment says that it is atomic. Each macro takes the field itself, and
// not its address.
#pragma once

#define LOAD_RELAXED(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE_RELAXED(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define STORE_RELEASE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

// These are for two threads that each store one word and then load the other's. At least one of
// them sees the other's store, which acquire and release do not promise.
#define LOAD_SEQ_CST(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define STORE_SEQ_CST(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

// Each of these gives the new value.
#define ADD_RELAXED(field, amount) __atomic_add_fetch(&(field), amount, __ATOMIC_RELAXED)
#define ADD_RELEASE(field, amount) __atomic_add_fetch(&(field), amount, __ATOMIC_RELEASE)
#define SUBTRACT_ACQ_REL(field, amount) __atomic_sub_fetch(&(field), amount, __ATOMIC_ACQ_REL)
#define OR_RELAXED(field, bits) __atomic_or_fetch(&(field), bits, __ATOMIC_RELAXED)
#define OR_RELEASE(field, bits) __atomic_or_fetch(&(field), bits, __ATOMIC_RELEASE)
#define AND_RELAXED(field, bits) __atomic_and_fetch(&(field), bits, __ATOMIC_RELAXED)
#define AND_ACQ_REL(field, bits) __atomic_and_fetch(&(field), bits, __ATOMIC_ACQ_REL)

// Each of these gives the old value.
#define EXCHANGE_RELAXED(field, value) __atomic_exchange_n(&(field), value, __ATOMIC_RELAXED)
#define EXCHANGE_ACQUIRE(field, value) __atomic_exchange_n(&(field), value, __ATOMIC_ACQUIRE)
#define EXCHANGE_ACQ_REL(field, value) __atomic_exchange_n(&(field), value, __ATOMIC_ACQ_REL)

// Stores `value` if the field holds `expected`, and says whether it did. It is a full barrier.
#define COMPARE_EXCHANGE(field, expected, value) \
  __sync_bool_compare_and_swap(&(field), expected, value)

// Keeps the compiler, though not the processor, from moving accesses across it. It is the cheap
// half of a pair; the other half is process_fence(), in process.h.
#define COMPILER_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)
