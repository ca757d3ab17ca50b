#include "control/daemon/change.h"

#include "control/clock.h"
#include "control/log.h"

enum { SETTLING_PATIENCE = 10000 };

struct change change_begin(struct control *control)
{
	pthread_mutex_lock(&control->changing);

	const struct orders *before = control_orders(control);

	return (struct change){control, before, orders_copy(before)};
}

void change_end(struct change *change)
{
	orders_release(change->before);
	orders_release(change->after);
	pthread_mutex_unlock(&change->control->changing);
}

static bool has_new_revision(const struct change *change)
{
	return change->before->current.revision != change->after->current.revision;
}

bool change_affects_traffic(const struct change *change)
{
	const struct word *before = change->before->current.words, *after = change->after->current.words;

	if (has_new_revision(change))
		return true;
	for (uint32_t i = 0; i < orders_config(change->after)->backend_count; i++)
		if (before[i].gives_state != after[i].gives_state || before[i].state != after[i].state ||
		    before[i].gives_weight != after[i].gives_weight || before[i].weight != after[i].weight)
			return true;
	return false;
}

static void take_back(const struct change *change)
{
	struct orders *restored = orders_copy(change->before);
	struct failure failure;

	restored->serial = change->after->serial + 1;
	control_follow(change->control, restored);
	if (!store_write(&change->control->store, restored, &failure))
		log_line("%s; a restart would bring back the change that failed", failure.text);
	orders_release(restored);
}

bool change_make(struct change *change, struct failure *failure)
{
	struct control *control = change->control;

	if (!store_write(&control->store, change->after, failure))
		return failed_in(failure, "nothing was changed");
	control_follow(control, change->after);
	if (!change_affects_traffic(change) || builder_await(control->builder, change->after->serial, failure))
		return true;
	take_back(change);
	return failed_in(failure, "nothing was changed");
}

void change_settle(const struct change *change)
{
	struct control *control = change->control;

	if (!has_new_revision(change) || builder_await_settling(control->builder, change->after->serial, 0))
		return;
	pthread_mutex_unlock(&control->changing);
	builder_await_settling(control->builder, change->after->serial, SETTLING_PATIENCE);
	pthread_mutex_lock(&control->changing);
}

void change_undo_if_due(struct control *control)
{
	struct change change = change_begin(control);
	struct failure failure;

	if (change.before->confirm_by && change.before->confirm_by <= wall_time()) {
		orders_roll_back(change.after, wall_time());
		control_follow(control, change.after);
		log_line("the last change was not confirmed in time, and is undone");
		/* What is stored has the deadline in it, so a restart would undo the change too. */
		if (!store_write(&control->store, change.after, &failure))
			log_line("%s", failure.text);
	}
	change_end(&change);
}
