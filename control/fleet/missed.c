#include "control/fleet/missed.h"

#include "control/memory.h"

#include <stdlib.h>

struct missed *missed_load(struct etcd *etcd, const struct journal *journal, const struct orders *orders,
			   struct failure *failure)
{
	struct missed *missed = allocate(1, sizeof(*missed));
	const struct revision *like = orders->current.revision;
	unsigned first = journal->count;
	bool loaded = false;

	while (first && journal->records[first - 1].mark.stamp != orders->fleet.stamp)
		first--;
	for (const struct journal_record *record = &journal->records[first]; record <= journal_newest(journal);
	     record++) {
		struct edition *edition = &missed->editions[missed->count];

		loaded = journal_load(etcd, record, like, edition, failure);
		if (loaded) {
			like = edition->revision;
			missed->times[missed->count++] = record->time;
		} else {
			edition_free(*edition);
		}
	}
	if (loaded)
		return missed;
	missed_free(missed);
	return NULL;
}

void missed_free(struct missed *missed)
{
	for (unsigned i = 0; missed && i < missed->count; i++)
		edition_free(missed->editions[i]);
	free(missed);
}
