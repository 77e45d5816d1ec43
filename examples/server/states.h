// Where the server gets the state for a request. All that is particular to Apolune is behind this.
#pragma once

#include <lua.h>
#include <stdbool.h>

// In each state, the registry has the function that answers a request under this name.
#define HANDLER_KEY "server.handler"

// Loads rules.lua and app.lua from the folder. With `is_resident`, one state serves all requests.
// This and the next two print what went wrong. Those two then leave all as it was.
bool states_open(const char *folder, bool is_resident);
void states_reload_app(void);
void states_reload_rules(void);

// NULL out of memory.
lua_State *states_take(void);
void states_give_back(lua_State *L);

void states_close(void);
