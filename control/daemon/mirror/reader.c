#include "control/daemon/mirror/reader.h"

static struct mirror_window *window_of(const struct mirror_reader *reader)
{
	return reader->window.bytes;
}

bool mirror_open(struct mirror_reader *reader, struct builder *builder, const struct mirror_request *request,
		 struct failure *failure)
{
	struct dataplane_status status;
	const int window = builder_mirror(builder, request, &status, failure);

	if (window == NO_ATTACHMENT)
		return false;
	*reader = (struct mirror_reader){builder,
					 {window, .size = mirror_window_size(status.worker_count)},
					 status.process,
					 status.worker_count};
	return parcel_map(&reader->window, PROT_READ | PROT_WRITE, failure);
}

void mirror_stop(struct mirror_reader *reader)
{
	__atomic_store_n(&window_of(reader)->leased_until, 0, __ATOMIC_RELAXED);
}

void mirror_close(struct mirror_reader *reader)
{
	mirror_stop(reader);
	parcel_close(&reader->window);
	for (unsigned i = 0; i < KNOWN_GENERATIONS; i++)
		view_release(reader->known[i].view);
}

bool mirror_turn(struct mirror_reader *reader, struct failure *failure)
{
	struct mirror_window *window = window_of(reader);
	const struct sight sight = builder_sight(reader->builder);

	mirror_renew(window);
	reader->turned_away = 0;
	for (unsigned i = 0; i < reader->worker_count; i++) {
		reader->turned_away += __atomic_load_n(&window->rings[i].lost_packets, __ATOMIC_RELAXED);
		__atomic_store_n(&window->rings[i].read, reader->read[i], __ATOMIC_RELEASE);
		reader->written[i] = __atomic_load_n(&window->rings[i].written, __ATOMIC_ACQUIRE);
	}
	if (!sight.live || sight.status.process != reader->process) {
		view_release(sight.live);
		return failed(failure, "the data plane has ended, or does not answer");
	}

	struct known_view *known = &reader->known[sight.generation % KNOWN_GENERATIONS];

	view_release(known->view);
	*known = (struct known_view){reader->generation = sight.generation, sight.live};
	return !__atomic_load_n(&window->ended, __ATOMIC_RELAXED) ||
	       failed(failure, "the control plane stood still for too long, and the data plane has stopped copying");
}

static const struct sighting *take_earliest(struct mirror_reader *reader)
{
	const struct sighting *earliest = NULL;
	unsigned worker = 0;

	for (unsigned i = 0; i < reader->worker_count; i++) {
		const struct sighting *first = sighting_at(&window_of(reader)->rings[i], reader->read[i]);

		if (reader->read[i] < reader->written[i] &&
		    (!earliest || first->trace.nanoseconds < earliest->trace.nanoseconds)) {
			earliest = first;
			worker = i;
		}
	}
	/* Workers use a snapshot a moment before the builder hears that it is live. */
	if (!earliest || earliest->generation > reader->generation)
		return NULL;
	reader->read[worker] += sighting_room(earliest);
	return earliest;
}

const struct sighting *mirror_next(struct mirror_reader *reader, const struct config **config)
{
	for (const struct sighting *sighting; (sighting = take_earliest(reader)); reader->nameless++) {
		const struct known_view *known = &reader->known[sighting->generation % KNOWN_GENERATIONS];

		if (known->generation == sighting->generation) {
			*config = known->view->situation.config;
			return sighting;
		}
	}
	return NULL;
}
