// How Capstone, which --dump=code uses, knows this processor.
#pragma once

enum {
  CAPSTONE_ARCHITECTURE = 3,  // CS_ARCH_X86
  CAPSTONE_MODE = 1 << 3,     // CS_MODE_64
};
