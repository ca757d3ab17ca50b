/* Finds the name that a misspelt one was meant to be. Start from {.typed = ...}, offer every right name, then read
 * nearest, which stays NULL unless one of them was close. */
#pragma once

struct suggestion {
	const char *typed;
	const char *nearest;
	unsigned distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
