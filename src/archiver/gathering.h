// The phase that only a bundle has. It adds whatever the modules require, and what that requires,
// and says what is lacking.
#pragma once

#include "archiver/initialising.h"

// The modules are compiled and sorted, before and after. If it fails, it has said why.
bool gather(Build *build, const Initialisation *initialisation) MUST_CHECK;
