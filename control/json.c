#include "control/json.h"

#include "control/config/text.h"
#include "control/memory.h"

#include <inttypes.h>
#include <stdlib.h>

json_t *json_hexadecimal(uint64_t number)
{
	return json_sprintf("%016" PRIx64, number);
}

json_t *json_text(const char *text)
{
	char *printable = printable_copy(text);
	json_t *string = json_string(printable);

	free(printable);
	return string;
}

json_t *refusal(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = format_arguments(format, arguments);
	va_end(arguments);
	json_t *answer = json_pack("{so}", "error", json_text(text));
	free(text);
	return answer;
}

bool is_refusal(const json_t *answer)
{
	return json_is_string(json_object_get(answer, "error"));
}

const char *text_field(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

uint64_t number_field(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

double real_field(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool flag_field(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}
