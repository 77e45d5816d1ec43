// The collector against a model of a changing graph. Nothing reachable may ever be lost, whenever
// the steps fall, and a full collection must leave nothing else.
#include "support/heap_fixture.h"

enum { NODE_LIMIT = 12000, FEW_EDGES = 4, HUB_EDGES = 700, HUB_COUNT = 4 };

typedef enum { STRONG, WEAK_VALUES, WEAK_KEYS } Weakness;

// Node 0 stands for nil. An edge is an entry from a number to a node or, in a table with weak keys,
// from one node to another. Hubs are the roots, and long enough to have cards.
typedef struct Node {
  Table *table;
  Weakness weakness;
  int edge_count;
  int *keys;
  int *targets;
  bool is_reachable;
} Node;

typedef struct Graph {
  Fixture *fixture;
  Table *modes[3];
  Table *registry;  // number to node, weakly
  Node nodes[NODE_LIMIT];
  int count;
} Graph;

static int add_node(Graph *graph, Weakness weakness, int edge_count) {
  Isolate *isolate = graph->fixture->isolate;
  int id = ++graph->count;
  Table *table = table_new(isolate, 0, 0);
  graph->nodes[id] = (Node){
      table, weakness, edge_count, calloc(edge_count, sizeof(int)), calloc(edge_count, sizeof(int)),
      true};
  assert_stored(table_set_field(isolate, table, fixture_atom("id"), value_integer(id)));
  assert_stored(table_set_metatable(isolate, table, graph->modes[weakness]));
  assert_stored(table_set_integer(isolate, graph->registry, id, value_table(table)));
  return id;
}

// Odd edges go to the dictionary.
static Value edge_key(const Graph *graph, const Node *node, int edge) {
  if (node->weakness == WEAK_KEYS) return value_table(graph->nodes[node->keys[edge]].table);
  return value_integer(edge % 2 ? -edge : edge / 2 + 1);
}

static bool has_survived(const Graph *graph, int id) {
  return table_get_integer(graph->registry, id).tag != TAG_NIL;
}

static void set_edge(Graph *graph, Node *node, int edge, int key, int target) {
  Isolate *isolate = graph->fixture->isolate;
  if (node->weakness == WEAK_KEYS) {
    for (int i = 0; i < node->edge_count; i++) {
      if (node->keys[i] == key) edge = i;
    }
    if (has_survived(graph, node->keys[edge])) {
      assert_stored(table_set(isolate, node->table, edge_key(graph, node, edge), value_nil()));
    }
    node->keys[edge] = key;
  }
  node->targets[edge] = target;
  Value value = target ? value_table(graph->nodes[target].table) : value_nil();
  assert_stored(table_set(isolate, node->table, edge_key(graph, node, edge), value));
}

// A short walk from a root. Like a program, it may pick up what a weak table still holds.
static int wander(Graph *graph) {
  int id = 1 + (int)fixture_random(graph->fixture, HUB_COUNT);
  for (uint32_t hops = fixture_random(graph->fixture, 6); hops; hops--) {
    const Node *node = &graph->nodes[id];
    int edge = (int)fixture_random(graph->fixture, (uint32_t)node->edge_count);
    int target = node->targets[edge];
    if (!target || (node->weakness == WEAK_KEYS && !has_survived(graph, node->keys[edge])))
      continue;
    Value found = table_get(node->table, edge_key(graph, node, edge));
    if (node->weakness == WEAK_VALUES && found.tag == TAG_NIL) continue;
    assert_true(values_are_same(found, value_table(graph->nodes[target].table)));
    assert_int_equal(table_get_string(found.as.table, fixture_atom("id")).as.integer, target);
    id = target;
  }
  return id;
}

static void find_reachable(Graph *graph) {
  for (int id = 0; id <= graph->count; id++) graph->nodes[id].is_reachable = id && id <= HUB_COUNT;
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (Node *node = graph->nodes; node <= graph->nodes + graph->count; node++) {
      if (!node->is_reachable || node->weakness == WEAK_VALUES) continue;
      for (int edge = 0; edge < node->edge_count; edge++) {
        Node *target = &graph->nodes[node->targets[edge]];
        if (target == graph->nodes || target->is_reachable) continue;
        if (node->weakness == WEAK_KEYS && !graph->nodes[node->keys[edge]].is_reachable) continue;
        has_grown = target->is_reachable = true;
      }
    }
  }
}

static void check_survivors(Graph *graph, bool is_exact) {
  find_reachable(graph);
  for (int id = 1; id <= graph->count; id++) {
    if (is_exact || graph->nodes[id].is_reachable) {
      assert_int_equal(has_survived(graph, id), graph->nodes[id].is_reachable);
    }
  }
  assert_heap_is_sound(graph->fixture);
}

static void mutate(Graph *graph) {
  Fixture *fixture = graph->fixture;
  Node *node = &graph->nodes[wander(graph)];
  uint32_t choice = fixture_random(fixture, 20);
  int key = wander(graph), target = choice < 3 ? 0 : wander(graph);
  if (choice >= 12) target = add_node(graph, choice < 18 ? STRONG : choice - 17, FEW_EDGES);
  set_edge(graph, node, (int)fixture_random(fixture, (uint32_t)node->edge_count), key, target);
}

static Graph *graph_new(Fixture *fixture) {
  Graph *graph = calloc(1, sizeof *graph);
  graph->fixture = fixture;
  for (Weakness weakness = WEAK_VALUES; weakness <= WEAK_KEYS; weakness++) {
    graph->modes[weakness] = fixture_table(fixture);
    Value mode = value_string(fixture_atom(weakness == WEAK_KEYS ? "k" : "v"));
    assert_stored(table_set_field(fixture->isolate, graph->modes[weakness],
                                  runtime.strings.events[EVENT_MODE], mode));
  }
  graph->registry = fixture_table(fixture);
  assert_stored(table_set_metatable(fixture->isolate, graph->registry, graph->modes[WEAK_VALUES]));
  static const Weakness hubs[HUB_COUNT] = {STRONG, STRONG, WEAK_VALUES, WEAK_KEYS};
  for (int i = 0; i < HUB_COUNT; i++) {
    value_store(fixture->L->top++,
                value_table(graph->nodes[add_node(graph, hubs[i], HUB_EDGES)].table));
  }
  return graph;
}

static void run(Fixture *fixture, bool starves_collector) {
  Heap *heap = fixture->heap;
  Graph *graph = graph_new(fixture);
  // The smallest steps, so that the graph changes all through a major collection.
  host_collect_in_steps(fixture->L, 1, 9);
  size_t steps_in[3] = {0}, exact_checks = 0;
  while (graph->count < NODE_LIMIT - 20) {
    for (uint32_t count = fixture_random(fixture, 16); count; count--) mutate(graph);
    steps_in[heap->phase]++;
    fixture->refuses = starves_collector;
    if (starves_collector && heap->phase == PHASE_IDLE) {
      list_free(heap, &heap->gray);
      list_free(heap, &heap->weak);
    }
    uint32_t choice = fixture_random(fixture, 1000);
    if (choice < 3) {
      heap_collect(fixture->L);
      exact_checks++;
    } else if (choice < 15) {
      fixture_begin_major(fixture);
    } else {
      fixture_step(fixture);
    }
    fixture->refuses = false;
    if (choice < 3 || choice > 970) check_survivors(graph, choice < 3);
  }
  assert_true(steps_in[PHASE_IDLE] > 200 && steps_in[PHASE_MARKING] > 200);
  assert_true(steps_in[PHASE_SWEEPING] > 30 && exact_checks > 3);
  assert_true(table_array_cards(graph->nodes[1].table) && table_slot_cards(graph->nodes[1].table));
  assert_true(starves_collector ? fixture->refusals > 1000 : fixture->refusals == 0);
  for (int id = 1; id <= graph->count; id++) {
    free(graph->nodes[id].keys);
    free(graph->nodes[id].targets);
  }
  free(graph);
}

static void exactly_the_reachable_survive(void **state) { run(*state, false); }
static void collecting_needs_no_memory(void **state) { run(*state, true); }

int main(void) {
  const struct CMUnitTest tests[] = {
      HEAP_TEST(exactly_the_reachable_survive),
      HEAP_TEST(collecting_needs_no_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
