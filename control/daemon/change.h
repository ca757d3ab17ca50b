/* A change of the orders: whole or absent, and one at a time. For any thread but the event loop's, as it waits. */
#pragma once

#include "control/daemon/control.h"

#include <jansson.h>

struct change {
	struct control *control;
	const struct orders *before;
	struct orders *after; /* a copy, to edit */
};

/* Waits for any other change to end. Every begin needs its end. */
struct change change_begin(struct control *control);
void change_end(struct change *change);

/* Whether backends or their weights are, or would be, any different. */
bool change_affects_traffic(const struct change *change);

/* Stores the new orders, and waits until they are live. If either fails, the old ones stay. Edit no more after this. */
bool change_make(struct change *change, struct failure *failure);

/* After it is made, waits some seconds at most for its new backends to be found up or down. Other changes go ahead
 * meanwhile: one of them may be the rollback. */
void change_settle(const struct change *change);

/* Rolls back if the time to confirm has run out. Nothing stops this one, as there is nobody to tell. */
void change_undo_if_due(struct control *control);
