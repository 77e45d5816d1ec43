// Prints a graph for people. The IR knows only words, so the printer works out what it can of their
// meaning: which constants are tags, and which member of which object an address names.
#include "jit/ir_print.h"

#include <inttypes.h>

#include "front/compile.h"
#include "jit/ir.h"
#include "jit/symbol_print.h"
#include "model/isolate.h"

#define AS_NAME(name, ...) #name,
static const char *const op_names[] = {IR_OPS(AS_NAME)};
static const char *const tag_names[] = {TAGS(AS_NAME)};
static const char *const condition_names[] = {CONDITIONS(AS_NAME)};
#undef AS_NAME
#define AS_NAME(id, Type, name) "isolate." #name,
static const char *const isolate_field_names[] = {"isolate", ISOLATE_FIELDS(AS_NAME)};
#undef AS_NAME

// ---- Operands ----

static void print_operand(const IrDump *dump, const Node *node) {
  FILE *out = dump->out;
  if (!node) {
    fputc('_', out);
  } else if (node->op == IR_CONSTANT && node->type == TYPE_FLOAT) {
    bytecode_print_constant(value_float(node->number), out);
  } else if (node->op == IR_CONSTANT) {
    fprintf(out, "%" PRId64, node->integer);
  } else if (node->op == IR_SYMBOL) {
    symbol_print(node->symbol, dump->bindings, out);
  } else if (node->op == IR_ISOLATE_FIELD) {
    fputs(isolate_field_names[node->field], out);
  } else if (node->op == IR_STACK_WORD) {
    fprintf(out, "slot%d", (int)node->stack_word / 2);
  } else if (ir_is_rematerialised(node)) {
    fputs(op_names[node->op], out);
  } else {
    fprintf(out, "%c%u",
            node->type == TYPE_VECTOR  ? 'v'
            : node->type == TYPE_FLOAT ? 'f'
                                       : 'w',
            node->id);
  }
}

// A constant with more bits than a tag is the link of a frame, whose lowest byte is a tag.
static void print_tag(const IrDump *dump, const Node *node) {
  if (!node || !ir_is_constant(node) || (Tag)node->integer >= TAG_COUNT) {
    print_operand(dump, node);
  } else {
    const char *name = tag_names[(Tag)node->integer];
    fprintf(dump->out, node->integer > UINT8_MAX ? "link(%s)" : "%s", name);
  }
}

// ---- Addresses ----

static bool has_address(const Node *node) {
  return ir_properties(node) & IR_ADDRESSES && !(ir_properties(node) & IR_COMPOSITE);
}

static bool addresses_slot(const Node *node) {
  return node->inputs[0]->op == IR_BASE && !node->inputs[1];
}

// The slots below the base have negative offsets, which this handles as unsigned arithmetic does.
static int32_t offset_in_slot(const Node *node) {
  return (int32_t)((uint32_t)node->offset % sizeof(Value));
}

static bool addresses_tag(const Node *node) {
  if (!has_address(node)) return false;
  if (addresses_slot(node)) return offset_in_slot(node) == offsetof(Value, tag);
  return node->member && strstr(node->member, ".tag");
}

// A phi is taken to be what its first variable operand is. That was made before it, so this ends.
static bool holds_tag(const Node *node) {
  while (node->op == IR_PHI) {
    const Node *phi = node;
    for (uint32_t i = 0; i < phi->input_count && node == phi; i++) {
      if (!ir_is_constant(phi->inputs[i]) && phi->inputs[i]->id < phi->id) node = phi->inputs[i];
    }
    if (node == phi) return false;
  }
  return node->op == IR_HELPER_TAG || (node->op == IR_LOAD && addresses_tag(node));
}

static void print_address(const IrDump *dump, const Node *node) {
  FILE *out = dump->out;
  if (addresses_slot(node)) {
    const char *part = !addresses_tag(node)        ? "payload"
                       : node->width > sizeof(Tag) ? "link"
                                                   : "tag";
    fprintf(out, "[slot%d.%s]", (node->offset - offset_in_slot(node)) / (int)sizeof(Value), part);
    return;
  }
  fputc('[', out);
  print_operand(dump, node->inputs[0]);
  if (node->inputs[1]) {
    fputc('+', out);
    print_operand(dump, node->inputs[1]);
    if (node->scale) fprintf(out, "*%d", 1 << node->scale);
  }
  if (node->offset) fprintf(out, "%+d", node->offset);
  if (node->member) {
    fprintf(out, " %s", node->member);
  } else if (node->inputs[0]->op != IR_ISOLATE_FIELD && node->op != IR_ADDRESS) {
    fprintf(out, " %u byte%s", node->width, node->width == 1 ? "" : "s");
  }
  fputc(']', out);
}

// ---- Nodes ----

static bool input_is_tag(const Node *node, uint32_t i) {
  switch (node->op) {
    case IR_STORE: return addresses_tag(node);
    case IR_GUARD:
    case IR_BRANCH:
    case IR_COMPARE: return holds_tag(node->inputs[0]);
    case IR_PHI: return holds_tag(node);
    case IR_BARRIER: return i == 3;
    case IR_FIND_KEY: return i == 2;
    case IR_CALL_OTHER: return i == 1;
    default: return false;
  }
}

static void print_inputs(const IrDump *dump, const Node *node) {
  uint32_t first = 0;
  if (has_address(node)) {
    fputc(' ', dump->out);
    print_address(dump, node);
    first = 2;
  }
  for (uint32_t i = first; i < node->input_count; i++) {
    fputs(i ? ", " : " ", dump->out);
    (input_is_tag(node, i) ? print_tag : print_operand)(dump, node->inputs[i]);
  }
}

// What the node has besides its inputs.
static void print_details(const Node *node, FILE *out) {
  if (node->order != ACCESS_PLAIN)
    fputs(node->order == ACCESS_ACQUIRE ? " ACQUIRE" : " RELEASE", out);
  switch (node->op) {
    case IR_HELPER: fprintf(out, " %s", helper_name((uint32_t)node->helper)); break;
    case IR_GUARD:
    case IR_BRANCH:
    case IR_SELECT:
    case IR_COMPARE: fprintf(out, " %s", condition_names[node->condition]); break;
    case IR_ALLOCATE:
      fprintf(out, " %s, %d bytes",
              node->object_kind == KIND_UPVALUE ? "UPVALUE" : tag_names[node->object_kind],
              node->size_bytes);
      break;
    case IR_LANEWISE:
    case IR_LANEWISE_SHIFT: fprintf(out, " %s", op_names[node->lane_op]); break;
    case IR_ANNOUNCE:
      fputs(node->event == LUA_HOOKLINE   ? " line"
            : node->event == LUA_HOOKCALL ? " call"
                                          : " return",
            out);
      break;
    case IR_COUNT: fprintf(out, " probe %" PRId64 " by %d", node->probe, node->pass_count); break;
    case IR_CHARGE: fprintf(out, " %" PRId64 " bytes", node->charged_bytes); break;
    default: break;
  }
}

static void print_exit(const IrDump *dump, const Node *node) {
  FILE *out = dump->out;
  const FrameState *frame_state = node->frame_state;
  fprintf(out, "  ; exit %s to instruction %u", exit_reason_name(node->reason), frame_state->pc);
  if (frame_state->base_index) fprintf(out, " of the frame at slot%u", frame_state->base_index);
  for (size_t i = 0; i < frame_state->slot_count; i++) {
    fprintf(out, "%s slot%d=", i ? "" : " with", frame_state->indexes[i]);
    print_tag(dump, frame_state->values[2 * i]);
    fputc(':', out);
    print_operand(dump, frame_state->values[2 * i + 1]);
  }
  for (const RecipeStep *step = frame_state->steps;
       step && step < frame_state->steps + frame_state->step_count; step++) {
    if (step->kind == RECIPE_OBJECT) fprintf(out, ", a new %s in", tag_names[step->object_kind]);
    if (step->kind == RECIPE_SLOT) fprintf(out, " slot%u", step->slot_index);
  }
}

static void print_node(const IrDump *dump, const Node *node) {
  FILE *out = dump->out;
  fputs("    ", out);
  if (node->type != TYPE_NONE) {
    print_operand(dump, node);
    fputs(" = ", out);
  }
  fputs(op_names[node->op], out);
  print_details(node, out);
  print_inputs(dump, node);
  if (ir_frame_state(node)) print_exit(dump, node);
  fputc('\n', out);
}

// ---- Blocks ----

// The bytecode that the builder was at when it made `node`.
static void print_origin(const IrDump *dump, const Node *node) {
  const FunctionInfo *info = dump->bindings->functions.items[node->function];
  fputs("    ; ", dump->out);
  position_print(info, (int32_t)node->pc, dump->out);
  fprintf(dump->out, ", instruction %u: ", node->pc);
  bytecode_print_instruction(info, LOAD_ACQUIRE(info->bytecode), node->pc, dump->out);
}

static void print_block(const IrDump *dump, const Block *block) {
  FILE *out = dump->out;
  fprintf(out, "  block %d", block->index);
  if (block_is_loop_header(block)) fputs(", loop header", out);
  if (block_is_loop_header(block) && block->loop->is_fast) fputs(" of a fast loop", out);
  if (block->is_cold) fputs(", cold", out);
  for (int i = 0; i < block->predecessors.count; i++) {
    fprintf(out, "%s %d", i ? "" : ", from", block->predecessors.items[i]->index);
  }
  for (int i = 0; i < 2 && block->successors[i]; i++) {
    fprintf(out, "%s %d", i ? " else" : ", to", block->successors[i]->index);
  }
  fputc('\n', out);

  for (int i = 0; i < block->phis.count; i++) print_node(dump, block->phis.items[i]);
  const Node *origin = NULL;
  for (const Node *node = block->first; node; node = node->next) {
    if (ir_has_origin(node) &&
        (!origin || origin->function != node->function || origin->pc != node->pc)) {
      origin = node;
      print_origin(dump, origin);
    }
    print_node(dump, node);
  }
}

void ir_print(const Graph *graph, const char *title, const IrDump *dump) {
  flockfile(dump->out);
  const char *kind = graph->loop_pc == CODE_WHOLE_FUNCTION ? "function" : "loop";
  fprintf(dump->out, "%s of %s%s ", title, variant_prefix(graph->variant), kind);
  position_print(dump->bindings->functions.items[0], graph->loop_pc, dump->out);
  fputc('\n', dump->out);
  for (int i = 0; i < graph->blocks.count; i++) print_block(dump, graph->blocks.items[i]);
  funlockfile(dump->out);
}
