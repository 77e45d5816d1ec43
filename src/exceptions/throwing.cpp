#include "exceptions/throwing.h"

#include <exception>

namespace {

// It derives from nothing, so that only a host's `catch (...)` sees it.
class LuaException {
 public:
  explicit LuaException(const Unwinding &original) : unwinding(original) {
    unwinding_begin(&unwinding);
  }
  // The language demands this of whatever is thrown. A copy is on its way to no catcher.
  LuaException(const LuaException &) : unwinding() {}
  LuaException &operator=(const LuaException &) = delete;
  ~LuaException() { unwinding_end(&unwinding); }

  Unwinding unwinding;
};

}  // namespace

void exception_throw(const Unwinding *unwinding) { throw LuaException(*unwinding); }

bool exception_try(void (*body)(void *context), ExceptionFilter *filter, void *context) {
  try {
    body(context);
    return true;
  } catch (LuaException &exception) {
    Unwinding *unwinding = exception.unwinding.catcher ? &exception.unwinding : nullptr;
    if (!filter(context, unwinding ? THROWN_BY_LUA : THROWN_BY_HOST, unwinding)) throw;
  } catch (...) {
    Thrower thrower = std::current_exception() ? THROWN_BY_HOST : THROWN_BY_SYSTEM;
    if (!filter(context, thrower, nullptr)) throw;
  }
  return false;
}
