// Which instructions this process may run, beyond those that every processor of its kind has.
#pragma once

#include "jit/target.h"
#include "model/runtime.h"

static inline ProcessorFeatures usable_features(void) {
  return runtime.options.processor == PROCESSOR_BASELINE ? 0 : host_target.find_features();
}
