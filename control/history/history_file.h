/* The history in the folder node.state, so that the next control plane knows the tables that health made, too.
 *
 * It is written at each swap, and so without waiting for the disk: a file that is damaged, or of another format, is as
 * good as none. One thread at a time may write it. */
#pragma once

#include "control/history/history.h"
#include "control/state/store.h"

/* It must rise whenever the layout of an era or of the file's records changes. */
enum { HISTORY_VERSION = 1 };

/* Each of the configuration's services gets what was stored under its name. */
const struct history *history_read(const struct store *store, const struct config *config);

/* It logs a failure. */
void history_write(const struct store *store, const struct history *history, const struct config *config);
