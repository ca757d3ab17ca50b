/* The kinds of value that only checks have. */
#pragma once

#include "control/config/writer.h"

key_reader read_milliseconds; /* a uint32_t, from least to most */
key_reader read_bytes;	      /* a struct bytes: text, or hex: and pairs of digits */
key_reader read_statuses;     /* a struct statuses */
key_writer write_milliseconds;
key_writer write_bytes;
key_writer write_statuses;
