// "System V Application Binary Interface, AMD64 Architecture Processor Supplement", section 3.2.3.
#include "vm/foreign/abi.h"

const int abi_libffi_number = 2;

bool abi_classify(const ForeignType *type, AbiPieces *pieces) {
  const ForeignContents *contents = &type->contents;
  *pieces = (AbiPieces){0};
  // A vector of up to 64 bytes may go in one register, and libffi aligns the stack only to 16.
  if ((contents->is_exotic && type->size_bytes <= 64) || type->alignment_bytes > 16) return false;
  if (type->size_bytes > 16 || contents->misaligning_offsets & 1) return true;
  uint32_t used_bytes = contents->integer_bytes | contents->float_bytes | contents->double_bytes;
  // Eight bytes of nothing but padding take no register.
  for (int shift = 0; used_bytes >> shift & 0xff; shift += 8) {
    pieces->scalars[pieces->count++] =
        contents->integer_bytes >> shift & 0xff ? SCALAR_UINT64 : SCALAR_DOUBLE;
  }
  return pieces->count > 0;
}
