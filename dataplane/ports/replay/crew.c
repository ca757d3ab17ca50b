#include "dataplane/ports/replay/crew.h"

#include <pthread.h>
#include <semaphore.h>

struct hand {
	struct crew *crew;
	struct worker *worker;
	pthread_t thread;
	sem_t start;
};

struct crew {
	struct engine *engine;
	bool dismissed;
	sem_t finished;
	unsigned hand_count;
	struct hand hands[MAX_WORKERS];
};

static void forward_once(struct engine *engine, struct worker *worker)
{
	engine_enter(engine, worker);
	engine_forward(engine, worker);
	engine_leave(engine, worker);
}

static void *work(void *context)
{
	struct hand *hand = context;

	while (!TEMP_FAILURE_RETRY(sem_wait(&hand->start)) && !hand->crew->dismissed) {
		forward_once(hand->crew->engine, hand->worker);
		sem_post(&hand->crew->finished);
	}
	return NULL;
}

struct crew *crew_create(struct engine *engine, struct failure *failure)
{
	struct crew *crew = calloc(1, sizeof(*crew));
	int error = crew ? 0 : ENOMEM;

	if (crew) {
		crew->engine = engine;
		sem_init(&crew->finished, false, 0);
	}
	while (!error && crew->hand_count + 1 < engine->worker_count) {
		struct hand *hand = &crew->hands[crew->hand_count];

		*hand = (struct hand){.crew = crew, .worker = engine->workers[crew->hand_count + 1]};
		sem_init(&hand->start, false, 0);
		error = pthread_create(&hand->thread, NULL, work, hand);
		crew->hand_count += !error;
	}
	if (!error)
		return crew;
	failure_set(failure, "cannot start %u workers: %s", engine->worker_count, strerror(error));
	crew_free(crew);
	return NULL;
}

void crew_free(struct crew *crew)
{
	if (!crew)
		return;
	crew->dismissed = true;
	for (struct hand *hand = crew->hands; hand < crew->hands + crew->hand_count; hand++) {
		sem_post(&hand->start);
		pthread_join(hand->thread, NULL);
	}
	free(crew);
}

void crew_forward(struct crew *crew)
{
	unsigned started = 0;

	for (struct hand *hand = crew->hands; hand < crew->hands + crew->hand_count; hand++) {
		if (hand->worker->burst.count || fragments_are_waiting(&hand->worker->fragments)) {
			sem_post(&hand->start);
			started++;
		}
	}
	forward_once(crew->engine, crew->engine->workers[0]);
	while (started--)
		TEMP_FAILURE_RETRY(sem_wait(&crew->finished));
}
