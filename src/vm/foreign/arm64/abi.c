// "Procedure Call Standard for the Arm 64-bit Architecture", section 6.8.
#include "vm/foreign/abi.h"

const int abi_libffi_number = 1;

// Whether the type is a *homogeneous aggregate*: up to four of one kind of float, and no padding.
static bool is_homogeneous(const ForeignType *type, uint32_t bytes, uint32_t other_bytes,
                           size_t scalar_bytes) {
  return type->size_bytes <= ABI_PIECE_LIMIT * scalar_bytes && !other_bytes &&
         !type->contents.integer_bytes && bytes == (UINT64_C(1) << type->size_bytes) - 1;
}

bool abi_classify(const ForeignType *type, AbiPieces *pieces) {
  const ForeignContents *contents = &type->contents;
  *pieces = (AbiPieces){0};
  if (contents->is_exotic && type->size_bytes <= 64) return false;
  ForeignScalar scalar = SCALAR_UINT64;
  if (is_homogeneous(type, contents->float_bytes, contents->double_bytes, sizeof(float))) {
    scalar = SCALAR_FLOAT;
  } else if (is_homogeneous(type, contents->double_bytes, contents->float_bytes, sizeof(double))) {
    scalar = SCALAR_DOUBLE;
  } else if (type->size_bytes > 16) {
    return true;
  }
  size_t piece_bytes = scalar == SCALAR_FLOAT ? 4 : 8;
  for (size_t at = 0; at < type->size_bytes; at += piece_bytes) {
    pieces->scalars[pieces->count++] = scalar;
  }
  // A stricter alignment may make it skip a register, which libffi does not do.
  return type->alignment_bytes <= 8;
}
