/* The part of builder.h with which other threads ask and wait. */
#include "control/clock.h"
#include "control/daemon/builder_state.h"

enum { STARTING_PATIENCE = 1000, ABSENCE_PATIENCE = 5000 };

struct sight builder_sight(struct builder *builder)
{
	pthread_mutex_lock(&builder->lock);

	const struct sight sight = builder->sight;

	shared_hold(sight.live);
	pthread_mutex_unlock(&builder->lock);
	return sight;
}

struct swap_tally builder_swaps(struct builder *builder)
{
	pthread_mutex_lock(&builder->lock);

	const struct swap_tally swaps = builder->swaps;

	pthread_mutex_unlock(&builder->lock);
	return swaps;
}

/* With the lock held. False once the deadline has passed. */
static bool await_news(struct builder *builder, int64_t deadline)
{
	const struct timespec until = as_timespec(deadline);

	return !pthread_cond_clockwait(&builder->news, &builder->lock, CLOCK_MONOTONIC, &until);
}

static bool await_live(struct builder *builder, uint64_t serial, struct failure *failure)
{
	const int64_t deadline = steady_time() + ABSENCE_PATIENCE;

	/* While it is connected the builder is at work, however many tables there are, and its requests have limits. */
	while (builder->live_serial < serial) {
		if (builder->refused && builder->refused->orders->serial >= serial)
			return failed(failure, "the data plane did not take it: %.900s", builder->sight.refusal.text);
		if (!builder->sight.connected && steady_time() >= deadline)
			return failed(failure, "the data plane is not running, or does not answer");
		await_news(builder, builder->sight.connected ? steady_time() + ABSENCE_PATIENCE : deadline);
	}
	return true;
}

bool builder_await(struct builder *builder, uint64_t serial, struct failure *failure)
{
	pthread_mutex_lock(&builder->lock);
	const bool live = await_live(builder, serial, failure);
	pthread_mutex_unlock(&builder->lock);
	return live;
}

bool builder_await_settling(struct builder *builder, uint64_t serial, int64_t patience)
{
	const int64_t deadline = steady_time() + patience;

	pthread_mutex_lock(&builder->lock);
	while (builder->settled_serial < serial && await_news(builder, deadline))
		;
	const bool settled = builder->settled_serial >= serial;
	pthread_mutex_unlock(&builder->lock);
	return settled;
}

static void await_start(struct builder *builder)
{
	const int64_t deadline = steady_time() + STARTING_PATIENCE;

	pthread_mutex_lock(&builder->lock);
	while (!builder->sight.live && await_news(builder, deadline))
		;
	pthread_mutex_unlock(&builder->lock);
}

static void ask(struct builder *builder, struct inquiry inquiry, struct findings *findings)
{
	struct channel *channel = &builder->channel;
	const struct view *live = findings->sight.live;
	struct failure failure;

	builder_set_patience(builder, inquiry.count_flows ? LONG_PATIENCE : SHORT_PATIENCE);
	if (channel_ask(channel, MESSAGE_STATUS, NULL, 0, NO_ATTACHMENT, &failure))
		findings->sight.status = channel->answer.status;
	if (findings->sight.status.generation &&
	    channel_report(channel, live ? live->situation.config->backend_count : 0, inquiry.count_flows,
			   &findings->parcel, &failure))
		findings->report = findings->parcel.bytes;
	if (live && inquiry.flow &&
	    channel_ask(channel, MESSAGE_FIND_FLOW, inquiry.flow, sizeof(*inquiry.flow), NO_ATTACHMENT, &failure))
		findings->tracking = channel->answer.tracking;
	findings->sight.connected = !channel->broken;
}

static bool take_turn(struct builder *builder, int64_t patience)
{
	const struct timespec until = as_timespec(wall_time() + patience);

	return !pthread_mutex_timedlock(&builder->talk, &until);
}

struct findings builder_inquire(struct builder *builder, struct inquiry inquiry)
{
	struct findings findings = {.parcel.file = NO_ATTACHMENT};

	if (inquiry.patient)
		await_start(builder);

	const bool has_turn = take_turn(builder, inquiry.count_flows ? LONG_PATIENCE : SHORT_PATIENCE);

	findings.sight = builder_sight(builder);
	findings.sight.connected &= has_turn;
	if (findings.sight.connected)
		ask(builder, inquiry, &findings);
	if (has_turn)
		pthread_mutex_unlock(&builder->talk);
	return findings;
}

void findings_free(struct findings *findings)
{
	view_release(findings->sight.live);
	parcel_close(&findings->parcel);
}

int builder_mirror(struct builder *builder, const struct mirror_request *request, struct dataplane_status *status,
		   struct failure *failure)
{
	int window = NO_ATTACHMENT;

	failure_set(failure, "the data plane is not running, or does not answer");
	await_start(builder);
	if (!take_turn(builder, LONG_PATIENCE))
		return window;

	const struct sight sight = builder_sight(builder);

	*status = sight.status;
	if (sight.live) {
		builder_set_patience(builder, LONG_PATIENCE);
		if (channel_ask(&builder->channel, MESSAGE_MIRROR, request, sizeof(*request), NO_ATTACHMENT, failure))
			window = builder->channel.answer.attachment;
	}
	pthread_mutex_unlock(&builder->talk);
	view_release(sight.live);
	return window;
}
