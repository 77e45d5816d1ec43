// Direct calls of typed C functions.
#pragma once

#include "jit/builder/builder.h"
#include "model/signature.h"

bool typed_call_fits(Signature signature, const Call *call);

// Of a C closure; 0 unless it is a typed function.
Node *signature_of(const Context *c, Node *closure);

// The callee is known to have this signature.
void build_typed_call(const Context *c, Signature signature, const Call *call);
