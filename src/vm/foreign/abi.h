// How the processor's calling convention passes a struct, a union or a complex number by value.
// libffi can be told only of plain structs, so each is described to it by the registers it takes.
#pragma once

#include "model/foreign.h"

enum { ABI_PIECE_LIMIT = 4 };

// A *piece* is what one register carries: a UINT64, a FLOAT or a DOUBLE. They follow one another
// from the start of the value.
typedef struct AbiPieces {
  int count;  // 0 if the value is always passed in memory
  ForeignScalar scalars[ABI_PIECE_LIMIT];
} AbiPieces;

// False for a type that libffi cannot be made to pass. It has a size, and that is not zero.
bool abi_classify(const ForeignType *type, AbiPieces *pieces);

// The value of libffi's FFI_DEFAULT_ABI.
extern const int abi_libffi_number;
