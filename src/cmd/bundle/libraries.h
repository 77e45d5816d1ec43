// The C modules of the running bundle. Each is loaded when some state first requires it, and stays.
#pragma once

#include "archive/archive.h"

// Makes `require` take them from now on. False out of memory.
bool libraries_offer(Archive *archive) MUST_CHECK;
