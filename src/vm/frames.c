// Follows links outward, for the debug library, for error messages and to find who catches an
// error.
#include "vm/frames.h"

#include "vm/tiering.h"

bool frame_step_out(const lua_State *L, Frame *frame) {
  Value *origin = frame_origin(frame->base);
  Link link = frame_link(origin);
  if (link_kind(link) == LINK_NONE) return false;
  Value *caller = origin - link_distance(link);
  *frame = (Frame){caller, origin - 1, 0};
  if (frame_is_lua(caller)) {
    frame->pc = link_is_from_host(link) ? L->hooked_frame_pc : link_caller_pc(L->isolate, link);
  }
  return true;
}

bool frame_skip_placeholders(const lua_State *L, Frame *frame) {
  while (frame_is_placeholder(frame->base)) {
    if (!frame_step_out(L, frame)) return false;
  }
  return true;
}

bool frame_at_level(const lua_State *L, int level, Frame *frame) {
  *frame = frame_innermost(L);
  for (; frame_skip_placeholders(L, frame); level--) {
    if (level == 0) return true;
    frame_step_out(L, frame);
  }
  return false;
}

int frame_line(const Frame *frame) {
  if (!frame_is_lua(frame->base)) return -1;
  const Bytecode *bytecode = frame_bytecode(frame->base);
  return bytecode->lines ? bytecode->lines[frame->pc] : -1;
}

VariableName frame_name(const lua_State *L, Frame frame) {
  const VariableName unknown = {NULL, NULL};
  if (frame_link(frame_origin(frame.base)) & LINK_TAIL_CALLED) return unknown;
  while (frame_step_out(L, &frame) && frame_is_placeholder(frame.base)) {
    if (link_kind(frame_link(frame.base)) == LINK_FINALIZERS)
      return (VariableName){"metamethod", "__gc"};
  }
  if (frame_is_hooked(L, frame.base)) return (VariableName){"hook", "?"};
  return frame_is_lua(frame.base) ? callee_origin(frame_info(frame.base), frame.pc) : unknown;
}

Value *frame_find_protected(const lua_State *L) {
  for (Value *base = L->base;; base -= link_distance(frame_link(base))) {
    Link link = frame_link(base);
    switch (link_kind(link)) {
      case LINK_PCALL:
      case LINK_XPCALL:
      case LINK_HOST_PROTECTED: return base;
      case LINK_BOTTOM:
      case LINK_NONE: return NULL;
      default: break;
    }
  }
}
