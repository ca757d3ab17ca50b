/* Makes the journal's newest revision this balancer's orders. */
#include "control/clock.h"
#include "control/daemon/change.h"
#include "control/fleet/fleet.h"
#include "control/fleet/missed.h"
#include "control/history/history.h"
#include "control/log.h"
#include "control/state/differences.h"
#include "control/state/guards.h"

#include <inttypes.h>

/* Before a revision that was refused is tried again: its cause may be of this machine, and be mended. */
enum { RETRY_PAUSE = 5000 };

/* Other balancers may have opened connections under revisions that this one never runs. */
static void recall(struct orders *orders, const struct missed *missed)
{
	struct past pasts[MAX_RECORDS];

	for (unsigned i = 0; i < missed->count; i++)
		pasts[i] = (struct past){missed->editions[i].revision->config, missed->editions[i].words,
					 missed->times[i]};
	history_release(orders->rebuilt);
	orders->rebuilt = history_rebuild(orders_config(orders), pasts, missed->count, wall_time());
}

/* Whoever wrote the revision has passed the guards of traffic, or forced them. */
static bool put_in_force(struct change *change, const struct journal_record *record, struct missed *missed,
			 struct failure *failure)
{
	const struct view *view = control_view(change->control);

	/* One by one and each at its own time, so that slots migrate as they do on the balancers that were there. */
	for (unsigned i = 0; i < missed->count; i++)
		orders_take(change->after, &missed->editions[i], missed->times[i]);
	if (missed->count > 1 || change->before->awaits_fleet)
		recall(change->after, missed);
	change->after->fleet = record->mark;
	change->after->awaits_fleet = false;

	const bool possible =
		guard_listens(orders_config(change->after), view->situation.own, view->situation.own_count, failure);

	view_release(view);
	if (!possible || !change_make(change, failure))
		return false;

	json_t *lines = describe_differences(&change->before->current, &change->after->current);

	log_line("revision %" PRId64 " of the fleet is live", record->mark.revision);
	log_differences("from the fleet", lines);
	json_decref(lines);
	return true;
}

/* If the node or the hash key changes while etcd is being read, this does nothing, and the next tick starts afresh. */
static bool catch_up(struct control *control, struct etcd *etcd, const struct journal *journal,
		     const struct orders *orders, struct failure *failure)
{
	struct missed *missed = missed_load(etcd, journal, orders, failure);

	if (!missed)
		return false;

	struct change change = change_begin(control);
	const bool done = change.before->current.revision != orders->current.revision ||
			  put_in_force(&change, journal_newest(journal), missed, failure);

	change_end(&change);
	missed_free(missed);
	return done;
}

static void stop_awaiting(struct control *control)
{
	struct change change = change_begin(control);

	change.after->awaits_fleet = false;
	if (change.before->awaits_fleet)
		control_follow(control, change.after);
	change_end(&change);
}

static void note_contact(struct fleet *fleet, bool read, const struct failure *failure, bool first)
{
	const bool troubled = *fleet->trouble.text && !first;

	if (!read && !troubled)
		log_line("cannot follow the fleet: %s", failure->text);
	if (read && troubled)
		log_line("following the fleet again");
	pthread_mutex_lock(&fleet->lock);
	fleet->trouble = read ? (struct failure){0} : *failure;
	pthread_mutex_unlock(&fleet->lock);
}

static void note_outcome(struct fleet *fleet, struct fleet_mark refused, const struct failure *cause)
{
	struct failure refusal = {0};

	if (refused.revision)
		failure_set(&refusal, "revision %" PRId64 " of the fleet is refused: %.900s", refused.revision,
			    cause->text);
	if (refused.revision && strcmp(refusal.text, fleet->refusal.text) != 0)
		log_line("%s", refusal.text);
	pthread_mutex_lock(&fleet->lock);
	fleet->refused = refused;
	fleet->refusal = refusal;
	pthread_mutex_unlock(&fleet->lock);
	fleet_note_sight(fleet);
}

void *fleet_follow(void *context)
{
	struct fleet *fleet = context;
	struct etcd *etcd = etcd_open(fleet->settings);
	int64_t retry_at = 0;

	for (bool first = true;; first = false, bell_await(fleet->journal_bell, FLEET_TICK)) {
		struct failure failure;
		struct journal journal;
		const bool read = journal_read(etcd, &journal, &failure);
		const struct orders *orders = control_orders(fleet->control);
		const struct fleet_mark newest = read && journal.count ? journal_newest(&journal)->mark : orders->fleet;

		note_contact(fleet, read, &failure, first);
		if (read && newest.stamp == orders->fleet.stamp) {
			note_outcome(fleet, (struct fleet_mark){0}, NULL);
		} else if (read && (newest.stamp != fleet->refused.stamp || steady_time() >= retry_at)) {
			const bool done = catch_up(fleet->control, etcd, &journal, orders, &failure);

			note_outcome(fleet, done ? (struct fleet_mark){0} : newest, &failure);
			retry_at = steady_time() + RETRY_PAUSE;
		}
		/* What it last had is better than nothing, but one that has never had a revision must go on waiting. */
		if (orders->awaits_fleet && (orders->fleet.revision || (read && !journal.count)))
			stop_awaiting(fleet->control);
		orders_release(orders);
	}
	return NULL;
}
