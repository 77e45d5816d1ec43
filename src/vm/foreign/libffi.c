#include "vm/foreign/libffi.h"

#include <dlfcn.h>

#include "platform/loaded_image.h"
#include "vm/allocation.h"
#include "vm/foreign/abi.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/type_making.h"

#define LIBFFI_LIBRARY "libffi.so.8"

// A processor that has no folder here can use C data, and call nothing.
#if !APOLUNE_HAS_JIT
const int abi_libffi_number = 0;
bool abi_classify(const ForeignType *type, AbiPieces *pieces) {
  (void)type;
  (void)pieces;
  return false;
}
#endif

const Libffi *libffi_load(lua_State *L) {
  Isolate *isolate = L->isolate;
  if (LIKELY(isolate->libffi != NULL)) return isolate->libffi;
  if (!APOLUNE_HAS_JIT) foreign_error(L, "this processor's calling convention is not known");
  // The dynamic linker may block.
  bool was_reading = isolate->is_reading;
  reader_stop(isolate);
  Libffi found = {0};
  void *library = loaded_image_open_permanently(LIBFFI_LIBRARY);
  if (library) {
    found = (Libffi){dlsym(library, "ffi_prep_cif"), dlsym(library, "ffi_call"),
                     dlsym(library, "ffi_prep_closure_loc")};
  }
  if (was_reading) reader_start(isolate);
  if (!found.prepare_signature || !found.call || !found.prepare_closure) {
    foreign_error(L, "this needs " LIBFFI_LIBRARY ", which cannot be loaded: %s", dlerror());
  }
  isolate->libffi = ALLOCATE_OR_THROW(L, heap_block_allocate(isolate, sizeof found));
  *isolate->libffi = found;
  return isolate->libffi;
}

void libffi_forget(Isolate *isolate) {
  if (isolate->libffi) heap_block_free(isolate, isolate->libffi, sizeof(Libffi));
}

const LibffiType *libffi_scalar_type(ForeignScalar scalar) {
  static const LibffiType types[] = {
      [SCALAR_NONE] = {1, 1, 0},    [SCALAR_FLOAT] = {4, 4, 2},   [SCALAR_DOUBLE] = {8, 8, 3},
      [SCALAR_BOOL] = {1, 1, 5},    [SCALAR_UINT8] = {1, 1, 5},   [SCALAR_INT8] = {1, 1, 6},
      [SCALAR_UINT16] = {2, 2, 7},  [SCALAR_INT16] = {2, 2, 8},   [SCALAR_UINT32] = {4, 4, 9},
      [SCALAR_INT32] = {4, 4, 10},  [SCALAR_UINT64] = {8, 8, 11}, [SCALAR_INT64] = {8, 8, 12},
      [SCALAR_POINTER] = {8, 8, 14}};
  return &types[scalar];
}

// The low bits of `word` have the value, and the rest may be anything.
static uint64_t extend(ForeignScalar scalar, uint64_t word) {
  switch (scalar) {
    case SCALAR_INT8: return (uint64_t)(int8_t)word;
    case SCALAR_UINT8: return (uint8_t)word;
    case SCALAR_INT16: return (uint64_t)(int16_t)word;
    case SCALAR_UINT16: return (uint16_t)word;
    case SCALAR_INT32: return (uint64_t)(int32_t)word;
    case SCALAR_UINT32: return (uint32_t)word;
    default: return word;
  }
}

bool foreign_try_pass(lua_State *L, Userdata *type, Value value, uint64_t *word) {
  ForeignScalar scalar = foreign_type_of(type)->scalar;
  // An integer for an integer is the usual case, and needs only to lose its high bits.
  if (value.tag == TAG_INTEGER && foreign_scalar_is_integer(scalar) && scalar != SCALAR_BOOL) {
    *word = value.as.bits;
  } else {
    *word = 0;
    if (!foreign_try_store(L, type, word, value, CONVERT_IMPLICITLY)) return false;
  }
  *word = extend(scalar, *word);
  return true;
}
