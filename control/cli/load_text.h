/* max_load, hot_split and locality in words. Each says nothing of an answer that does not have them. */
#pragma once

#include "control/config/text.h"

#include <jansson.h>

/* Of lookup's or table's answer: a line that starts with lead. */
void print_preference(const char *lead, const json_t *answer);

/* Of lookup's. */
void print_diversion(const json_t *answer);

/* Of one of the services. */
struct word_list remark_on_load(const json_t *service);
