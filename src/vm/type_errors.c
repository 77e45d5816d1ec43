// Words the errors of operators. To name an operand, it finds which register or upvalue the address
// belongs to, and asks front/variable_names.h what the source called that.
#include "vm/type_errors.h"

#include "model/arithmetic.h"
#include "vm/frames.h"

const char *value_type_name(lua_State *L, Value value) {
  if (value.tag == TAG_TABLE || value.tag == TAG_USERDATA) {
    Value name = vm_read_metamethod(L, value, EVENT_NAME);
    if (name.tag == TAG_STRING) return vm_string_text(L, name.as.string);
  }
  return runtime.strings.type_names[tag_public_type(value.tag)]->bytes;
}

static VariableName operand_name(const lua_State *L, const Value *operand) {
  if (!frame_is_lua(L->base)) return (VariableName){NULL, NULL};
  const Closure *closure = L->base[-1].as.closure;
  const FunctionInfo *info = closure->info;
  for (int i = 0; i < info->upvalue_count; i++) {
    if (upvalue_location(L->isolate, closure->upvalues[i]) != operand) continue;
    const char *name = info->upvalues[i].name;
    return (VariableName){"upvalue", name ? name : "?"};
  }
  size_t index = ((uintptr_t)operand - (uintptr_t)L->base) / sizeof(Value);
  if (index >= frame_bytecode(L->base)->frame_size) return (VariableName){NULL, NULL};
  return register_origin(info, L->pc, (int)index);
}

void type_error_named(lua_State *L, Value operand, const char *action, VariableName name) {
  const char *type = value_type_name(L, operand);
  if (!name.kind) vm_error(L, "attempt to %s a %s value", action, type);
  vm_error(L, "attempt to %s a %s value (%s '%s')", action, type, name.kind, name.name);
}

void type_error(lua_State *L, const Value *operand, const char *action) {
  type_error_named(L, *operand, action, operand_name(L, operand));
}

void type_error_arithmetic(lua_State *L, Arithmetic operation, const Value *a, const Value *b) {
  bool is_bitwise = arithmetic_has(operation, ARITHMETIC_IS_BITWISE);
  if (!tag_is_number(a->tag) || !tag_is_number(b->tag)) {
    type_error(L, tag_is_number(a->tag) ? b : a,
               is_bitwise ? "perform bitwise operation on" : "perform arithmetic on");
  }
  if (operation == ARITHMETIC_FLOOR_DIVIDE) vm_error(L, "attempt to divide by zero");
  if (operation == ARITHMETIC_MODULO) vm_error(L, "attempt to perform 'n%%0'");
  int64_t integer;
  VariableName name = operand_name(L, number_to_integer(*a, &integer) ? b : a);
  if (!name.kind) vm_error(L, "number has no integer representation");
  vm_error(L, "number (%s '%s') has no integer representation", name.kind, name.name);
}

void type_error_order(lua_State *L, Value a, Value b) {
  const char *left = value_type_name(L, a);
  const char *right = value_type_name(L, b);
  if (strcmp(left, right) == 0) vm_error(L, "attempt to compare two %s values", left);
  vm_error(L, "attempt to compare %s with %s", left, right);
}
