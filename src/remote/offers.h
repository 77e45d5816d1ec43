// The provider of `upper_layers.remote.take_offers`: asks the compile server for the code that it
// has for the scripts loaded since the last time, and installs what fits.
#pragma once

void offers_take(void);
