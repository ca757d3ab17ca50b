#include "dataplane/ports/replay/ledger.h"

#include "dataplane/pages.h"

#include <netinet/tcp.h>
#include <stdlib.h>

/* The low bits of a line's key. */
enum { LINE_USED = 1, LINE_CLOSED = 2, LINE_BROKEN = 4, LINE_FLAGS = 7, FIRST_BITS = 17 };

/* Hashes of a backend's service and address. */
struct place {
	uint32_t service;
	uint32_t address;
};

/* A flow and where it went last; or, with no place, a mark that a flow has once been in some service or backend. */
struct line {
	uint64_t key;
	struct place place;
};

struct ledger {
	struct line *lines;
	unsigned bits;
	uint64_t used;
	uint64_t broken_flows;
	struct account {
		struct place place;
		uint64_t flows;
		uint64_t service_flows;
	} accounts[NUMBER_LIMIT];
};

struct ledger *ledger_create(void)
{
	struct ledger *ledger = calloc(1, sizeof(*ledger));

	if (!ledger)
		return NULL;
	ledger->bits = FIRST_BITS;
	ledger->lines = pages_allocate(sizeof(struct line) << ledger->bits);
	if (ledger->lines)
		return ledger;
	free(ledger);
	return NULL;
}

void ledger_free(struct ledger *ledger)
{
	if (ledger)
		pages_free(ledger->lines, sizeof(struct line) << ledger->bits);
	free(ledger);
}

/* The line with this key, or else the free one where it belongs. */
static struct line *find_line(struct line *lines, unsigned bits, uint64_t key)
{
	uint64_t place = key >> (64 - bits);

	while (lines[place].key && (lines[place].key ^ key) > LINE_FLAGS)
		place = (place + 1) & ((1ul << bits) - 1);
	return &lines[place];
}

static bool grow(struct ledger *ledger)
{
	struct line *lines = pages_allocate(sizeof(*lines) << (ledger->bits + 1));

	if (!lines)
		return false;
	for (const struct line *line = ledger->lines; line < ledger->lines + (1ul << ledger->bits); line++)
		if (line->key)
			*find_line(lines, ledger->bits + 1, line->key) = *line;
	pages_free(ledger->lines, sizeof(*lines) << ledger->bits);
	ledger->lines = lines;
	ledger->bits++;
	return true;
}

/* Returns whether the line is new. */
static bool claim_line(struct ledger *ledger, uint64_t key, struct line **line)
{
	*line = find_line(ledger->lines, ledger->bits, key);
	if ((*line)->key)
		return false;
	(*line)->key = (key & ~(uint64_t)LINE_FLAGS) | LINE_USED;
	ledger->used++;
	return true;
}

/* Returns whether the mark is new. */
static bool mark(struct ledger *ledger, uint64_t identity, struct place place)
{
	struct line *line;

	return claim_line(ledger, XXH3_64bits_withSeed(&place, sizeof(place), identity), &line);
}

static void note_move(struct ledger *ledger, struct line *line, uint64_t identity, struct account *account)
{
	mark(ledger, identity, line->place);
	mark(ledger, identity, (struct place){.service = line->place.service});
	account->flows += mark(ledger, identity, account->place);
	account->service_flows += mark(ledger, identity, (struct place){.service = account->place.service});
}

void ledger_prefetch(const struct ledger *ledger, uint64_t identity)
{
	__builtin_prefetch(&ledger->lines[identity >> (64 - ledger->bits)]);
}

bool ledger_note(struct ledger *ledger, uint64_t identity, uint8_t tcp_flags, uint16_t number)
{
	struct account *account = &ledger->accounts[number];
	struct line *line;

	if (ledger->used > (3ul << ledger->bits) / 4 && !grow(ledger))
		return false;
	if (claim_line(ledger, identity, &line)) {
		account->flows++;
		account->service_flows++;
	} else if (memcmp(&line->place, &account->place, sizeof(line->place)) != 0) {
		/* A new connection on the ports of a closed one may go anywhere. */
		const bool reopened = tcp_flags & TH_SYN && line->key & LINE_CLOSED;

		note_move(ledger, line, identity, account);
		if (line->place.address != account->place.address && !reopened && !(line->key & LINE_BROKEN)) {
			line->key |= LINE_BROKEN;
			ledger->broken_flows++;
		}
	}
	line->place = account->place;
	if (tcp_flags & TH_SYN)
		line->key &= ~(uint64_t)LINE_CLOSED;
	else if (tcp_flags & (TH_FIN | TH_RST))
		line->key |= LINE_CLOSED;
	return true;
}

void ledger_follow_snapshot(struct ledger *ledger, const struct snapshot *snapshot)
{
	for (uint32_t number = 0; number < snapshot->numbering->count; number++) {
		const struct number_record *record = &snapshot->numbering->records[number];
		const struct place place = {record->service_key,
					    XXH3_64bits(&record->address, sizeof(record->address))};

		ledger->accounts[number].place = place;
	}
}

void ledger_report(const struct ledger *ledger, const struct snapshot *snapshot, struct report *report)
{
	report->broken_flows = ledger->broken_flows;
	for (uint32_t i = 0; i < snapshot->backend_count; i++) {
		report->backends[i].flows = ledger->accounts[snapshot->numbers[i]].flows;
		report->backends[i].service_flows = ledger->accounts[snapshot->numbers[i]].service_flows;
	}
}
