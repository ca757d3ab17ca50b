/* The keys of node.etcd. No message here quotes an endpoint, in which someone may have put a password. */
#include "control/config/sections/sections.h"
#include "control/memory.h"

#include <limits.h>
#include <regex.h>
#include <stdlib.h>

#define ENDPOINT_PATTERN "[hH][tT][tT][pP][sS]?://([-._0-9a-zA-Z]+|\\[[0-9a-fA-F:.]+\\]):([0-9]{1,5})/?"

static bool is_endpoint(const char *text)
{
	regmatch_t parts[3];
	regex_t pattern;

	if (regcomp(&pattern, "^" ENDPOINT_PATTERN "$", REG_EXTENDED))
		abort(); /* out of memory */

	const bool matches = strlen(text) <= MAX_NAME_BYTES && !regexec(&pattern, text, 3, parts, 0);
	const long port = matches ? strtol(text + parts[2].rm_so, NULL, 10) : 0;

	regfree(&pattern);
	return port >= 1 && port <= UINT16_MAX;
}

static char *without_last_slashes(char *text)
{
	for (size_t length = strlen(text); length && text[length - 1] == '/';)
		text[--length] = '\0';
	return text;
}

static void read_endpoints(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct etcd_settings *etcd = owner;
	uint32_t count;
	const struct value *items = value_items(value, &count);

	if (!count || count > MAX_ENDPOINTS) {
		blame(reader, value, "%s: give from 1 to %d, as in %s", key->name, MAX_ENDPOINTS, key->example);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		const char *text = expect_text(reader, key, &items[i]);

		if (text && !is_endpoint(text))
			blame(reader, &items[i], "%s: expected http or https, a host and a port, and no more, as in %s",
			      key->name, key->example);
		else if (text)
			etcd->endpoints[etcd->endpoint_count++] = without_last_slashes(copy_text(text));
	}
}

static void write_endpoints(struct writer *writer, const struct key *key, const void *owner)
{
	const struct etcd_settings *etcd = owner;

	(void)key;
	for (uint32_t i = 0; i < etcd->endpoint_count; i++)
		writer_item(writer, etcd->endpoints[i], i, etcd->endpoint_count);
}

/* /halbach and /halbach/ are one fleet. */
static void read_prefix(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct etcd_settings *etcd = owner;

	read_name(reader, key, value, owner);
	if (etcd->prefix && !*without_last_slashes(etcd->prefix))
		blame(reader, value, "%s: expected a name, such as %s", key->name, key->preset);
}

static void check_certificates(struct reader *reader, const struct given *given, void *owner)
{
	const struct etcd_settings *etcd = owner;

	if (etcd->key_file && given_lacks(given, "cert_file"))
		blame(reader, given_value(given, "key_file"), "key_file needs cert_file, the certificate of that key");
	for (uint32_t i = 0; (etcd->ca_file || etcd->cert_file) && i < etcd->endpoint_count; i++) {
		if (strncasecmp(etcd->endpoints[i], "https", strlen("https")) != 0) {
			blame(reader, given_value(given, "endpoints"),
			      "endpoints: with certificates, each must be https; http would not use them");
			return;
		}
	}
}

#define FILE_KEY(member) read_path, FIELD(struct etcd_settings, member), .most = PATH_MAX - 1, .write = write_text

static const struct key keys[] = {
	{"endpoints", "the client URLs of etcd's members", read_endpoints, .write = write_endpoints,
	 .example = "[\"https://192.0.2.5:2379\"]", .pattern = ENDPOINT_PATTERN, .several = true},
	{"prefix", "how this fleet's keys begin", read_prefix, FIELD(struct etcd_settings, prefix),
	 .preset = "/halbach", .write = write_text},
	{"name", "what the fleet calls this balancer, if not by its host name", read_name,
	 FIELD(struct etcd_settings, name)},
	{"ca_file", "the certificates to trust, in place of the system's", FILE_KEY(ca_file)},
	{"cert_file", "this balancer's client certificate", FILE_KEY(cert_file)},
	{"key_file", "the key of that certificate, unless cert_file holds it too", FILE_KEY(key_file)},
	{0},
};

static const struct slip slips[] = {
	{"username", "Halbach proves itself to etcd with a client certificate: cert_file and key_file"},
	{"password", "Halbach proves itself to etcd with a client certificate: cert_file and key_file"},
	{0},
};

const struct section etcd_section = {"etcd", keys, slips, check_certificates};

void write_etcd(struct writer *writer, const struct key *key, const void *owner)
{
	if (node_has_fleet(owner))
		write_inline(writer, key->section, key_value(key, owner), false);
}

void etcd_settings_free(struct etcd_settings *etcd)
{
	for (uint32_t i = 0; i < etcd->endpoint_count; i++)
		free(etcd->endpoints[i]);
	free(etcd->prefix);
	free(etcd->name);
	free(etcd->ca_file);
	free(etcd->cert_file);
	free(etcd->key_file);
}
