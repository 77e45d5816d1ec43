// A plug-in that has the static library inside it can be unloaded with dlclose(). The runtime then
// ends its threads and gives back all that it holds. The shared libraries are never unloaded.
#pragma once

// Called once, before the runtime has any memory.
void unloading_prepare(void);

// Keeps the plug-in loaded for good, for the sake of a thread that cannot be stopped. To let go of
// it later would not be safe: by then the host may have, and we would unmap the running code. The
// caller holds no lock.
void unloading_forbid(void);
