/* Numbers and addresses as text, for where there are millions of them, and printf() would take most of the time.
 *
 * Like stpcpy(), each writes at end, adds a NUL, and returns where that is. */
#pragma once

#include "dataplane/contract/address.h"

enum { NUMBER_ROOM = sizeof("18446744073709551615") };

char *spell_number(char *end, uint64_t number);

/* As address_text() has it. */
char *spell_address(char *end, const struct address *address);
char *spell_endpoint(char *end, const struct address *address, uint16_t port);
