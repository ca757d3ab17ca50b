/* Brings the machine from one set of needs to another, and remembers in a BPF map how to go back.
 *
 * The ledger has an entry for each need of the last `up`: the value that it found, or that the need was met already and
 * so is not ours to undo. An entry is written as each change is made, so `down` can also clear up after a crash. */
#pragma once

#include "bpf/backend/needs.h"

struct needs ledger_needs(const struct object *object);

/* Whether we made the change that meets this need. */
bool ledger_owns(const struct object *object, const struct need *need);

/* Meets these needs with machine's programs, and then undoes all others in the ledger. If one cannot be met, all is put
 * back as it was, and the old programs have not stopped running. */
bool ledger_apply(const struct needs *wanted, const struct machine *machine, struct failure *failure);

/* Undoes all that is in the ledger. */
bool ledger_undo(const struct object *object, struct failure *failure);
