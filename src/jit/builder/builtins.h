// An inline form is a function of the builder that makes the IR for a built-in's usual cases, in
// place of a call. model/builtins.h gives each built-in's form, with the parameters that have been
// checked before it runs. docs/internals/adding-a-builtin.md says how to write one.
#pragma once

#include "jit/builder/marshalling.h"
#include "model/builtins.h"

typedef void InlineForm(const Context *c, const DirectCall *direct);

// Whether the built-in has a form, and that takes this call. Its row allows so many arguments.
bool inline_form_fits(const Context *c, Builtin builtin, const Call *call);

// Builds the form, with the arguments that have been taken. Every path of it ends the call.
void build_inline_form(const Context *c, Builtin builtin, const DirectCall *direct);
