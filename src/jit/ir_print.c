#include <inttypes.h>

#include "jit/ir.h"

#define AS_NAME(name, ...) #name,
static const char *const op_names[] = {IR_OPS(AS_NAME)};
static const char *const symbol_names[] = {SYMBOL_KINDS(AS_NAME)};
static const char *const helper_names[] = {HELPERS(AS_NAME)};
static const char *const reason_names[] = {EXIT_REASONS(AS_NAME)};
#undef AS_NAME
#define AS_NAME(name, ...) #name,
static const char *const condition_names[] = {CONDITIONS(AS_NAME)};
#undef AS_NAME

static void print_operand(const Node *node, FILE *out) {
  if (!node) {
    fputs(" _", out);
  } else if (node->op == IR_CONSTANT && node->type == TYPE_FLOAT) {
    fprintf(out, " %#.14g", node->number);
  } else if (node->op == IR_CONSTANT) {
    fprintf(out, " %" PRId64, node->integer);
  } else if (node->op == IR_SYMBOL) {
    fprintf(out, " %s.%u", symbol_names[node->symbol.kind], node->symbol.index);
  } else if (node->op == IR_ISOLATE_FIELD) {
    fprintf(out, " ISOLATE_FIELD.%" PRId64, node->integer);
  } else if (ir_is_rematerialised(node)) {
    fprintf(out, " %s", op_names[node->op]);
  } else {
    fprintf(out, " %c%u", node->type == TYPE_FLOAT ? 'f' : 'w', node->id);
  }
}

static void print_exit(const Node *node, FILE *out) {
  const FrameState *frame_state = node->frame_state;
  fprintf(out, "  ; %s at %u:%u, resumes %u:%u", reason_names[node->reason], node->function,
          node->pc, frame_state->base_index, frame_state->pc);
  for (size_t i = 0; i < frame_state->slot_count; i++) {
    fprintf(out, " [%d]", frame_state->indexes[i]);
    print_operand(frame_state->values[2 * i], out);
    print_operand(frame_state->values[2 * i + 1], out);
  }
}

static void print_node(const Node *node, FILE *out) {
  fputs("   ", out);
  if (node->type != TYPE_NONE) {
    print_operand(node, out);
    fputs(" =", out);
  }
  fprintf(out, " %s", op_names[node->op]);
  if (node->op == IR_HELPER) fprintf(out, " %s", helper_names[node->integer]);
  if (node->op == IR_GUARD || node->op == IR_BRANCH || node->op == IR_COMPARE) {
    fprintf(out, " %s", condition_names[node->condition]);
  }
  for (uint32_t i = 0; i < node->input_count; i++) print_operand(node->inputs[i], out);
  if (node->width) fprintf(out, " width=%u", node->width);
  if (node->scale) fprintf(out, " scale=%u", node->scale);
  if (node->offset) fprintf(out, " offset=%d", node->offset);
  if (ir_frame_state(node)) print_exit(node, out);
  if (ir_properties(node) & IR_RUNS_LUA) fprintf(out, "  ; at %u:%u", node->function, node->pc);
  fputc('\n', out);
}

void ir_print(const Graph *graph, FILE *out) {
  for (int i = 0; i < graph->blocks.count; i++) {
    const Block *block = graph->blocks.items[i];
    fprintf(out, "  block %d%s%s", i, block_is_loop_header(block) ? " loop" : "",
            block->is_cold ? " cold" : "");
    for (int k = 0; k < block->predecessors.count; k++) {
      fprintf(out, "%s %d", k ? "" : " from", block->predecessors.items[k]->index);
    }
    for (int k = 0; k < 2 && block->successors[k]; k++) {
      fprintf(out, "%s %d", k ? "" : " to", block->successors[k]->index);
    }
    fputc('\n', out);
    for (int k = 0; k < block->phis.count; k++) print_node(block->phis.items[k], out);
    for (const Node *node = block->first; node; node = node->next) print_node(node, out);
  }
}
