// The .heapsnapshot format of V8 and Chrome's developer tools: JSON, with the nodes and the edges
// as two flat lists of numbers, and a header that says what each number is.
#pragma once

#include <stdio.h>

#include "module/heap_snapshot/graph.h"

// It stops at the first error of the stream, and then returns false with errno set.
bool heap_graph_write(const HeapGraph *graph, FILE *file) MUST_CHECK;
