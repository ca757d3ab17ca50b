/* Which changes need --force. */
#include "control/state/guards.h"
#include "tests/unit/daemon/samples.h"

#define DRAINING_A "{address: 10.0.0.1, state: draining},"
#define DISABLED_A "{address: 10.0.0.1, state: disabled},"

static uint64_t count_flows(void *flows, const char *service)
{
	assert_string_equal(service, "web");
	return *(uint64_t *)flows;
}

/* refusal is a part of the message, or NULL for a change that passes. */
static void expect(const char *before, const char *after, uint64_t flows, const struct circumstances *circumstances,
		   const char *refusal)
{
	struct orders *orders = adopt(adopt(orders_create(), before), after);
	const struct stakes stakes = {&orders->previous, &orders->current, circumstances, count_flows, &flows};
	struct failure failure = {0};

	if (guard_traffic(&stakes, &failure) != !refusal || (refusal && !strstr(failure.text, refusal)))
		fail_msg("from %s to %s: '%s'", before, after, failure.text);
	orders_release(orders);
}

TEST(a_service_may_be_emptied_only_while_it_has_no_flows)
{
	expect(WEB(A), WEB(""), 3, NULL, "3 live flows");
	expect(WEB(A), "", 1, NULL, "1 live flow;");
	expect(WEB(DRAINING_A), WEB(DISABLED_A), 3, NULL, "3 live flows");
	expect(WEB(A), WEB(""), 0, NULL, NULL);
	expect(WEB(A), "", 0, NULL, NULL);
}

TEST(replacing_every_backend_or_renaming_a_service_does_not_empty_it)
{
	expect(WEB(A), WEB(B), 3, NULL, NULL);
	expect(WEB(A), "www: {listen: tcp://203.0.113.10:80, backends: [" A "]}", 3, NULL, NULL);
}

TEST(another_service_on_the_same_backends_does_not_excuse_a_removal)
{
	expect(WEB(A), "dns: {listen: udp://203.0.113.53:53, backends: [" A "]}", 3, NULL, "remove the service 'web'");
}

TEST(the_last_usable_backend_may_not_be_taken)
{
	const struct circumstances b_is_down[] = {{.health = HEALTH_UP}, {.health = HEALTH_DOWN}};

	expect(WEB(A), WEB(DRAINING_A), 0, NULL, "last usable");
	expect(WEB(A), WEB(DISABLED_A), 0, NULL, "last usable");
	expect(WEB(A), WEB("{address: 10.0.0.1, weight: 0}"), 0, NULL, "last usable");
	expect(WEB(A B), WEB(DRAINING_A B), 0, b_is_down, "last usable");
	expect(WEB(A B), WEB(B), 0, b_is_down, "last usable");
	expect(WEB(A B), WEB(DRAINING_A B), 0, NULL, NULL);
	expect(WEB(DRAINING_A), WEB(DISABLED_A), 0, NULL, NULL);
}

TEST(only_a_listen_on_exactly_an_own_address_is_refused)
{
	struct orders *exact = adopt(orders_create(), WEB(A));
	struct orders *wide = adopt(orders_create(), "web: {listen: tcp://203.0.113.10/31}");
	struct failure failure;
	struct address own;

	address_parse("203.0.113.10", &own);
	assert_false(guard_listens(orders_config(exact), &own, 1, &failure));
	assert_true(guard_listens(orders_config(wide), &own, 1, &failure));
	orders_release(exact);
	orders_release(wide);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_may_be_emptied_only_while_it_has_no_flows),
		cmocka_unit_test(replacing_every_backend_or_renaming_a_service_does_not_empty_it),
		cmocka_unit_test(another_service_on_the_same_backends_does_not_excuse_a_removal),
		cmocka_unit_test(the_last_usable_backend_may_not_be_taken),
		cmocka_unit_test(only_a_listen_on_exactly_an_own_address_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
