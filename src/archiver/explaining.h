// The subcommands that read an archive. Each that fails has said why.
#pragma once

#include "base/attributes.h"

// Lists what it holds.
bool explain_contents(const char *path);

// Checks every byte, and then tells of each module whose file has changed. Only damage fails it.
bool explain_soundness(const char *path);
