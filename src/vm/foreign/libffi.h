// libffi, which is loaded when a state first needs it. Its header is not, so that a build needs
// nothing for it: these are the declarations of the binary interface of libffi.so.8.
#pragma once

#include "model/foreign.h"
#include "model/isolate.h"

// Its ffi_type.
typedef struct LibffiType {
  size_t size_bytes;
  unsigned short alignment_bytes;
  unsigned short code;
  const struct LibffiType *const *elements;  // of a struct; the last is NULL
} LibffiType;

enum { LIBFFI_STRUCT = 13, LIBFFI_OK = 0 };

// Its ffi_cif and ffi_closure. Only libffi looks inside them, and these have room to spare.
typedef struct LibffiSignature {
  uint64_t opaque[6];
} LibffiSignature;

typedef struct LibffiClosure {
  _Alignas(16) uint64_t opaque[16];
} LibffiClosure;

typedef void LibffiHandler(LibffiSignature *signature, void *result, void **arguments, void *data);

typedef struct Libffi {
  // Neither ABI passes a variable argument differently, so this serves those calls too.
  int (*prepare_signature)(LibffiSignature *signature, int abi, unsigned count,
                           const LibffiType *result, const LibffiType **parameters);
  void (*call)(LibffiSignature *signature, void *function, void *result, void **arguments);
  int (*prepare_closure)(LibffiClosure *closure, LibffiSignature *signature, LibffiHandler *handler,
                         void *data, void *code);
} Libffi;

// Throws if it cannot be loaded.
const Libffi *libffi_load(lua_State *L);

// For a state that is closing. The library itself stays loaded.
void libffi_forget(Isolate *isolate);

// Void for SCALAR_NONE.
const LibffiType *libffi_scalar_type(ForeignScalar scalar);

// Converts a value to a scalar type, as a register holds that: an integer is extended, and a float
// is in the low half. It is otherwise like foreign_try_store().
bool foreign_try_pass(lua_State *L, Userdata *type, Value value, uint64_t *word);
