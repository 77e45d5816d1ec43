#include "module/heap_snapshot/format.h"

// An edge names its target by where the numbers of that start in the list.
enum { NODE_FIELD_COUNT = 6 };

// The tools look for the parts of the file in this order, and need every one of the empty lists.
#define AS_ITEM(id, text) ",\"" text "\""
static bool write_header(const HeapGraph *graph, FILE *file) {
  static const char node_types[] = NODE_TYPES(AS_ITEM), edge_types[] = EDGE_TYPES(AS_ITEM);
  return fprintf(file,
                 "{\"snapshot\":{\"meta\":{"
                 "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\","
                 "\"detachedness\"],"
                 "\"node_types\":[[%s],\"string\",\"number\",\"number\",\"number\",\"number\"],"
                 "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
                 "\"edge_types\":[[%s],\"string_or_number\",\"node\"],"
                 "\"trace_function_info_fields\":[],\"trace_node_fields\":[],"
                 "\"sample_fields\":[\"timestamp_us\",\"last_assigned_id\"],"
                 "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]},"
                 "\"node_count\":%d,\"edge_count\":%d,\"trace_function_count\":0},\n\"nodes\":[",
                 node_types + 1, edge_types + 1, graph->nodes.count, graph->edges.count) > 0;
}
#undef AS_ITEM

// printf() would take most of the time of a snapshot.
static bool write_row(FILE *file, bool is_first, const uint64_t *numbers, size_t count) {
  char row[NODE_FIELD_COUNT * sizeof ",18446744073709551615" + 1], *start = row + sizeof row;
  *--start = '\n';
  for (size_t i = count; i-- > 0;) {
    uint64_t rest = numbers[i];
    do {
      *--start = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (i || !is_first) *--start = ',';
  }
  return fwrite(start, (size_t)(row + sizeof row - start), 1, file) == 1;
}

static bool write_nodes(const HeapGraph *graph, FILE *file) {
  for (int i = 0; i < graph->nodes.count; i++) {
    HeapNode node = graph->nodes.items[i];
    const uint64_t numbers[NODE_FIELD_COUNT] = {node.type, node.name, node.id, node.size_bytes,
                                                node.edge_count};
    if (!write_row(file, i == 0, numbers, COUNT_OF(numbers))) return false;
  }
  return fputs("],\n\"edges\":[", file) >= 0;
}

static bool write_edges(const HeapGraph *graph, FILE *file) {
  for (int i = 0; i < graph->edges.count; i++) {
    HeapEdge edge = graph->edges.items[i];
    const uint64_t numbers[] = {edge.type, edge.name_or_index,
                                (uint64_t)edge.target * NODE_FIELD_COUNT};
    if (!write_row(file, i == 0, numbers, COUNT_OF(numbers))) return false;
  }
  return fputs(
             "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n"
             "\"locations\":[],\n\"strings\":[",
             file) >= 0;
}

// ---- Texts ----

// The length of the character of several bytes that starts here, or 0 if that is not valid UTF-8;
// see table 3-7 of the Unicode Standard.
static size_t sequence_length(const uint8_t *bytes, size_t left) {
  uint8_t first = bytes[0];
  size_t length = first < 0xc2 || first > 0xf4 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  if (!length || length > left) return 0;
  uint8_t least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  uint8_t most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  if (bytes[1] < least || bytes[1] > most) return 0;
  for (size_t i = 2; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
  }
  return length;
}

// A byte that is no part of a character reads as it would be written in Lua, such as \xFF.
static bool write_text(FILE *file, bool is_first, HeapText text) {
  char row[sizeof((Caption){0}.bytes) * sizeof "\\u0000" + 8], *end = row;
  const uint8_t *bytes = (const uint8_t *)text.bytes;
  if (!is_first) *end++ = ',';
  *end++ = '"';
  for (size_t at = 0, length; at < text.length; at += MAXIMUM(length, 1)) {
    uint8_t byte = bytes[at];
    length = byte < 0x80 ? 1 : sequence_length(bytes + at, text.length - at);
    if (!length || byte < ' ') {
      end += snprintf(end, sizeof "\\u0000", length ? "\\u%04x" : "\\\\x%02X", byte);
      continue;
    }
    if (byte == '"' || byte == '\\') *end++ = '\\';
    for (size_t i = 0; i < length; i++) *end++ = (char)bytes[at + i];
  }
  *end++ = '"';
  *end++ = '\n';
  return fwrite(row, (size_t)(end - row), 1, file) == 1;
}

bool heap_graph_write(const HeapGraph *graph, FILE *file) {
  if (!write_header(graph, file) || !write_nodes(graph, file) || !write_edges(graph, file))
    return false;
  for (int i = 0; i < graph->texts.count; i++) {
    if (!write_text(file, i == 0, graph->texts.items[i])) return false;
  }
  return fputs("]}\n", file) >= 0;
}
