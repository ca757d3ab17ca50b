#include "control/tables/maglev.h"

#include <stddef.h>

const struct scheduler *const schedulers[] = {
	&maglev_scheduler, &maglev_classic_scheduler, &ring_scheduler,
	&jump_scheduler,   &rendezvous_scheduler,     &two_level_scheduler,
	&slots_scheduler,  &modulo_scheduler,	      NULL,
};

bool is_prime(uint32_t number)
{
	for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

uint32_t seek_prime(uint32_t number, int step)
{
	while (!is_prime(number))
		number += step;
	return number;
}
