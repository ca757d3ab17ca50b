/* How the gateway writes protocol buffers: bytes in base64, 64-bit numbers as strings, and zeros not at all. */
#include "control/fleet/etcd.h"
#include "control/memory.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>

static json_t *encode(const char *bytes, size_t size)
{
	char *text = reallocate(NULL, size / 3 * 4 + 5, 1);
	json_t *string =
		json_stringn_nocheck(text, EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)bytes, size));

	free(text);
	return string;
}

static json_t *encode_key(const struct etcd *etcd, const char *key, bool past_all_below)
{
	char *whole = format_text("%s/%s", etcd_prefix(etcd), key);

	whole[strlen(whole) - 1] += past_all_below;

	json_t *string = encode(whole, strlen(whole));

	free(whole);
	return string;
}

json_t *etcd_span(const struct etcd *etcd, const char *key, const char *end)
{
	const bool folder = key[strlen(key) - 1] == '/';

	return json_pack("{so so*}", "key", encode_key(etcd, key, false), "range_end",
			 end || folder ? encode_key(etcd, end ? end : key, !end) : NULL);
}

json_t *etcd_lease(int64_t id)
{
	return json_pack("{so}", "ID", json_sprintf("%" PRId64, id));
}

json_t *etcd_put(const struct etcd *etcd, const char *key, const char *value, size_t size, int64_t lease)
{
	return json_pack("{so so so}", "key", encode_key(etcd, key, false), "value", encode(value, size), "lease",
			 json_sprintf("%" PRId64, lease));
}

json_t *etcd_put_json(const struct etcd *etcd, const char *key, const json_t *value, int64_t lease)
{
	char *text = json_dumps(value, JSON_COMPACT);
	json_t *put = etcd_put(etcd, key, text, strlen(text), lease);

	free(text);
	return put;
}

char *etcd_bytes(const json_t *object, const char *field, size_t *size)
{
	const char *text = json_string_value(json_object_get(object, field));
	const size_t length = text ? strlen(text) : 0;
	char *bytes = allocate(length / 4 * 3 + 1, 1);
	const int padded = length ? EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)text, length) : 0;

	*size = padded > 0 ? padded - (text[length - 1] == '=') - (text[length - 2] == '=') : 0;
	bytes[*size] = '\0';
	return bytes;
}

json_t *etcd_json_value(const json_t *pair)
{
	size_t size;
	char *text = etcd_bytes(pair, "value", &size);
	json_t *value = json_loadb(text, size, 0, NULL);

	free(text);
	return value;
}

int64_t etcd_number(const json_t *object, const char *field)
{
	const char *text = json_string_value(json_object_get(object, field));

	return text ? strtoll(text, NULL, 10) : 0;
}
