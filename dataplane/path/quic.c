/* QUIC connections outlive their 5-tuples. A packet has already been given a backend by its 5-tuple when it gets here.
 * If its connection ID names another, that wins, and the 5-tuple's entry is corrected for the packets that have no
 * such ID. docs/quic.md says what can be followed. */
#include "dataplane/path/entries.h"
#include "dataplane/path/follow.h"
#include "dataplane/path/optional.h"

_Static_assert((int)BURST_SIZE <= (int)QUIC_LB_MOST_AT_ONCE, "a burst is decoded at once");

/* RFC 8999 fixes these for all versions. */
enum { LONG_HEADER = 0x80, LONG_ID_LENGTH_OFFSET = 5, CONFIG_ID_SHIFT = 5 };

struct connection {
	struct packet *packet;
	const uint8_t *id;
	unsigned id_size; /* in a short header, which does not say: all that follows */
	bool long_header;
	const struct quic_decoder *decoder; /* until it has been decoded */
	uint16_t number;		    /* that its server ID names */
};

static bool read_id(struct connection *connection, struct packet *packet)
{
	const uint8_t *payload;
	const unsigned size = udp_payload(packet, &payload);

	if (size < 2)
		return false;
	*connection = (struct connection){packet, payload + 1, size - 1, payload[0] & LONG_HEADER};
	if (!connection->long_header)
		return true;
	connection->id = payload + LONG_ID_LENGTH_OFFSET + 1;
	connection->id_size = size > LONG_ID_LENGTH_OFFSET ? payload[LONG_ID_LENGTH_OFFSET] : 0;
	return connection->id_size && LONG_ID_LENGTH_OFFSET + connection->id_size < size;
}

static const struct quic_decoder *find_decoder(const struct connection *connection, const struct snapshot *snapshot,
					       struct run configs)
{
	for (uint32_t i = configs.first; i < configs.first + configs.count; i++) {
		const struct quic_config *config = &snapshot->quic.decoders[i].config;

		if (config->config_id == connection->id[0] >> CONFIG_ID_SHIFT)
			return connection->id_size > config->server_id_length + config->nonce_length + 0u
				       ? &snapshot->quic.decoders[i]
				       : NULL;
	}
	return NULL;
}

/* Decodes the first of these, and all the others that have its decoder. */
static void decode_together(struct connection *first, struct connection *end, const struct snapshot *snapshot,
			    unsigned worker)
{
	const struct quic_decoder *decoder = first->decoder;
	struct connection *members[BURST_SIZE];
	const uint8_t *payloads[BURST_SIZE];
	struct server_id ids[BURST_SIZE];
	unsigned count = 0;

	for (struct connection *connection = first; connection < end; connection++) {
		if (connection->decoder != decoder)
			continue;
		connection->decoder = NULL;
		members[count] = connection;
		payloads[count++] = connection->id + 1;
	}
	quic_lb_decode(&decoder->config, decoder->ciphers[worker], payloads, ids, count);
	for (unsigned i = 0; i < count; i++)
		members[i]->number =
			quic_routes_find(&snapshot->quic, members[i]->packet->match.service, &ids[i])->number;
}

/* A learned ID is an entry of the flow table like any other, under a hash of the ID and the service address. */
static uint64_t hash_id(const struct connection *connection, unsigned size, uint64_t seed)
{
	const enum family family = connection->packet->notes.family;

	return XXH3_64bits_withSeed(
		connection->id, size,
		XXH3_64bits_withSeed(ip_destination(connection->packet->ip, family), address_size(family), seed));
}

/* Returns the backend that the ID was learned for, or learns it for the packet's own and returns NO_NUMBER. */
static uint16_t recall_id(struct worker *worker, const struct snapshot *snapshot, const struct connection *connection,
			  unsigned size)
{
	const struct packet *packet = connection->packet;
	const bool tracked = packet->notes.choice == CHOICE_TRACKED;

	/* A connection's first packet has an ID that the client made up. */
	if (!packet->match.timeout ||
	    (connection->long_header ? connection->id_size != size || !tracked : connection->id_size < size))
		return NO_NUMBER;
	const struct packet stand_in = {
		.hash = hash_id(connection, size, snapshot->seed), .match = packet->match, .protocol = IPPROTO_UDP};
	const struct inquiry inquiry = inquire_about(&stand_in, snapshot, worker->burst.now);
	struct entry entry;
	uint16_t number = entries_find(worker->flows, &inquiry, &entry);

	if (number != NO_NUMBER) {
		follow_entry(entry, &stand_in, snapshot, inquiry.now);
		return connection->long_header ? NO_NUMBER : number;
	}
	/* A new ID on a known 5-tuple is no sign of a move, so other workers' tables need not be read. */
	number = tracked ? NO_NUMBER : entries_find_elsewhere(worker, &inquiry);
	if (number != NO_NUMBER || packet->number != NO_NUMBER)
		entries_impose(worker, &inquiry, number != NO_NUMBER ? number : packet->number);
	return number;
}

/* For a packet that may have read its entry before an earlier one of the burst corrected it. */
__attribute__((noinline)) static void read_entry_again(struct worker *worker, const struct snapshot *snapshot,
						       struct packet *packet)
{
	const struct inquiry inquiry = inquire_about(packet, snapshot, worker->burst.now);
	struct entry entry;
	const uint16_t number = entries_find(worker->flows, &inquiry, &entry);

	if (number == NO_NUMBER)
		return;
	packet->notes.verdict = VERDICT_FORWARDED;
	assign_backend(packet, number, snapshot, &worker->counters);
}

/* Returns whether it corrected an entry. */
static bool route(struct worker *worker, const struct snapshot *snapshot, const struct connection *connection)
{
	struct packet *packet = connection->packet;
	const unsigned learned_size = snapshot->services[packet->match.service].quic_id_length;
	const uint16_t number =
		learned_size ? recall_id(worker, snapshot, connection, learned_size) : connection->number;
	if (!snapshot_keeps(snapshot, number, packet->match.service, IPPROTO_UDP))
		return false;
	if (!learned_size || packet->notes.choice != CHOICE_TRACKED || number != packet->number)
		packet->notes.choice = learned_size ? CHOICE_LEARNED_ID : CHOICE_SERVER_ID;
	if (number == packet->number)
		return false;
	const struct inquiry inquiry = inquire_about(packet, snapshot, worker->burst.now);
	if (packet->match.timeout)
		entries_impose(worker, &inquiry, number);
	packet->notes.verdict = VERDICT_FORWARDED;
	assign_backend(packet, number, snapshot, &worker->counters);
	return true;
}

void route_quic(struct worker *worker, const struct snapshot *snapshot)
{
	struct connection connections[BURST_SIZE], *end = connections;
	struct burst *burst = &worker->burst;
	uint64_t corrected = 0; /* a bit for each such flow, picked by its hash */

	for (struct packet *packet = burst->packets; packet < burst->packets + burst->count; packet++) {
		if (!is_for_a_backend(packet))
			continue;
		const struct snapshot_service *service = &snapshot->services[packet->match.service];
		if ((service->quic_configs.count || service->quic_id_length) && read_id(end, packet)) {
			end->decoder = find_decoder(end, snapshot, service->quic_configs);
			end++;
		}
	}
	for (struct connection *connection = connections; connection < end; connection++) {
		const uint64_t bit = 1ul << connection->packet->hash % 64;

		if (connection->decoder)
			decode_together(connection, end, snapshot, worker->index);
		if (corrected & bit && connection->packet->match.timeout)
			read_entry_again(worker, snapshot, connection->packet);
		if (route(worker, snapshot, connection))
			corrected |= bit;
	}
}
