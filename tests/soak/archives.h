// The archives of the soak test: one of modules, one with a heap, and one with warm code.
#pragma once

enum { WARM_MODULE_COUNT = 36 };

// Builds them in a temporary folder, and puts that on LUA_PATH. No other thread may be running.
void soak_archives_create(void);

// Other threads may be doing anything. A process keeps its archives, so this is called once.
void soak_archives_open(void);

void soak_archives_remove(void);
