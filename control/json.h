/* Making and reading the JSON of requests and answers. Any thread may call anything here. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* For text that may not be UTF-8, as JSON must be: a path, or what was typed. */
json_t *json_text(const char *text);
json_t *json_hexadecimal(uint64_t number);

/* {"error": ...} */
json_t *refusal(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool is_refusal(const json_t *answer);

/* A field of an object: "" or 0 if it is not there. */
const char *text_field(const json_t *object, const char *key);
uint64_t number_field(const json_t *object, const char *key);
double real_field(const json_t *object, const char *key);
bool flag_field(const json_t *object, const char *key);
