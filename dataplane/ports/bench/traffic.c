#include "dataplane/ports/bench/traffic.h"

/* Connection IDs that the first target's servers might have issued. */
static bool issue_quic_ids(struct schedule *schedule, const struct snapshot *snapshot, struct failure *failure)
{
	const struct target *target = schedule->targets;
	const uint16_t service =
		listen_match(snapshot->listens, &target->address, target->protocol, target->port).service;

	if (target->protocol != IPPROTO_UDP || service >= SERVICE_NOT_LISTENING ||
	    !snapshot->services[service].quic_configs.count)
		return failed(failure, "the first listen must be of UDP, in a service with QUIC-LB");
	const struct quic_config *config =
		&snapshot->quic.decoders[snapshot->services[service].quic_configs.first].config;
	EVP_CIPHER_CTX *cipher = quic_lb_cipher(config, false);
	size_t count = 0;

	for (size_t place = 0; cipher && count < QUIC_IDS && (count || place <= snapshot->quic.server_mask); place++) {
		const struct quic_server *server = &snapshot->quic.servers[place & snapshot->quic.server_mask];
		struct quic_id *id = &schedule->quic_ids[count];

		if (!snapshot_keeps(snapshot, server->number, service, IPPROTO_UDP) ||
		    server->id.length != config->server_id_length)
			continue;
		*id = (struct quic_id){{config->config_id << 5}, server->number};
		memcpy(id->bytes + 1, server->id.bytes, server->id.length);
		put_32(id->bytes + 1 + server->id.length, count++);
		quic_lb_encode(config, cipher, id->bytes + 1);
	}
	EVP_CIPHER_CTX_free(cipher);
	schedule->target_count = 1;
	return count || failed(failure, "no backend has a server_id for the first QUIC-LB config");
}

bool schedule_prepare(struct schedule *schedule, const struct snapshot *snapshot, struct failure *failure)
{
	for (size_t i = 0; i < schedule->target_count; i++)
		if (schedule->targets[i].address.family >= FAMILY_COUNT || !schedule->targets[i].protocol)
			return failed(failure, "a target is out of range");
	return schedule->request->traffic != TRAFFIC_QUIC || issue_quic_ids(schedule, snapshot, failure);
}

struct specimen schedule_opening(const struct schedule *schedule, uint32_t client, uint8_t tcp_flags)
{
	return (struct specimen){
		.target = &schedule->targets[client % schedule->target_count],
		.client = client,
		.tcp_flags = tcp_flags,
		.quic_id = schedule->request->traffic == TRAFFIC_QUIC ? &schedule->quic_ids[client % QUIC_IDS] : NULL,
	};
}

static uint64_t scramble(uint64_t serial)
{
	return XXH3_64bits(&serial, sizeof(serial));
}

static struct specimen established(const struct schedule *schedule, uint64_t serial)
{
	const struct bench *request = schedule->request;

	return schedule_opening(
		schedule, request->shuffled ? slot_of_hash(scramble(serial), request->flows) : serial % request->flows,
		TH_ACK);
}

static struct specimen fragment(const struct schedule *schedule, uint64_t serial)
{
	struct specimen specimen = established(schedule, serial / 2);

	specimen.piece = specimen.target->protocol != IPPROTO_UDP ? WHOLE : serial % 2 ? LAST_PIECE : FIRST_PIECE;
	/* A host's ports send one after the other, and each round they all need new IDs. */
	specimen.datagram_id = serial / 2 + serial / 2 / schedule->request->flows * 256;
	return specimen;
}

/* Sizes are 7 small to 4 middling to 1 large. Of 100 packets, 6 are of short connections, 2 have a VLAN tag, and 2 are
 * fragments if their flow is of UDP. */
static struct specimen mixed(const struct schedule *schedule, uint64_t serial)
{
	enum { PERIOD = 100, LIFE = 1000 };
	static const uint8_t short_life[] = {TH_SYN, TH_ACK, TH_FIN | TH_ACK};
	const uint32_t dice = scramble(serial) >> 32, turn = serial % PERIOD;
	struct specimen specimen = turn < 2 ? fragment(schedule, serial) : established(schedule, serial);

	if (turn % 16 == 8) {
		const uint32_t stage = turn / 16 % 3, connection = (serial / PERIOD - stage * LIFE) * 2 + turn / 48;

		return schedule_opening(schedule, schedule->request->flows + connection % (1 << 27), short_life[stage]);
	}
	if (specimen.piece == WHOLE)
		specimen.more_payload = dice % 12 < 7 ? 0 : dice % 12 < 11 ? 530 : 1300;
	specimen.tagged = dice / 12 % 50 == 0;
	return specimen;
}

struct specimen schedule_packet(const struct schedule *schedule, uint64_t serial)
{
	if (!schedule->request->flows)
		return schedule_opening(schedule, serial, TH_SYN);
	switch (schedule->request->traffic) {
	case TRAFFIC_FRAGMENTS:
		return fragment(schedule, serial);
	case TRAFFIC_MIXED:
		return mixed(schedule, serial);
	default:
		return established(schedule, serial);
	}
}
