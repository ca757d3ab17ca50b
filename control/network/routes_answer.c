#include "control/network/routes_answer.h"

#include "control/config/array.h"
#include "control/network/kernel_news.h"

#include <linux/nexthop.h>

static const struct nlattr *find(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_attribute(message, sizeof(struct rtmsg), type);
}

struct route_name route_name_of(const struct nlmsghdr *message)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *prefix = find(message, RTA_DST);

	return (struct route_name){
		.table = attribute_number(find(message, RTA_TABLE)),
		.metric = attribute_number(find(message, RTA_PRIORITY)),
		.prefix = prefix ? attribute_address(prefix)
				 : (struct address){.family = header->rtm_family == AF_INET ? IPV4 : IPV6},
		.prefix_length = header->rtm_dst_len,
		.type = header->rtm_type,
	};
}

static struct path *add_path(struct route_answer *answer, uint32_t weight, unsigned flags)
{
	answer->paths = array_grow(answer->paths, answer->path_count, sizeof(*answer->paths));
	answer->paths[answer->path_count] = (struct path){.weight = weight,
							  .group = answer->object,
							  .metric = answer->name.metric,
							  .mtu = answer->mtu,
							  .prefix_length = answer->name.prefix_length,
							  .dead = flags & RTNH_F_DEAD};
	return &answer->paths[answer->path_count++];
}

static int describe_path(const struct nlattr *attribute, void *context)
{
	const struct rtvia *via = mnl_attr_get_payload(attribute);
	struct path *path = context;

	switch (mnl_attr_get_type(attribute)) {
	case RTA_OIF:
		path->link = mnl_attr_get_u32(attribute);
		break;
	case RTA_GATEWAY:
		path->gateway = attribute_address(attribute);
		break;
	case RTA_VIA:
		path->gateway = kernel_address(via->rtvia_addr, mnl_attr_get_payload_len(attribute) - sizeof(*via));
		break;
	case RTA_ENCAP:
		path->encapsulates = true;
		break;
	}
	return MNL_CB_OK;
}

static void take_multipath(struct route_answer *answer, const struct nlattr *multipath)
{
	const struct rtnexthop *hop = mnl_attr_get_payload(multipath);
	int left = mnl_attr_get_payload_len(multipath);

	for (; left >= (int)sizeof(*hop) && RTNH_OK(hop, left);
	     left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop)) {
		struct path *path = add_path(answer, hop->rtnh_hops + 1, hop->rtnh_flags);

		path->link = hop->rtnh_ifindex;
		mnl_attr_parse_payload(RTNH_DATA(hop), hop->rtnh_len - sizeof(*hop), describe_path, path);
	}
}

static int take_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *multipath = find(message, RTA_MULTIPATH);
	struct route_answer *answer = context;

	answer->name = route_name_of(message);
	answer->mtu = attribute_number(attribute_within(find(message, RTA_METRICS), RTAX_MTU));
	answer->object = attribute_number(find(message, RTA_NH_ID));
	/* Whether an object's paths are spelt out here depends on a sysctl. */
	if (answer->object)
		return MNL_CB_OK;
	if (multipath)
		take_multipath(answer, multipath);
	else
		mnl_attr_parse(message, sizeof(*header), describe_path, add_path(answer, 1, header->rtm_flags));
	return MNL_CB_OK;
}

static int ask(const struct route_question *asked, unsigned flags, mnl_cb_t reader, void *context)
{
	const struct rtmsg header = {.rtm_family = kernel_family(asked->destination.family), .rtm_flags = flags};
	struct netlink_room room;
	struct nlmsghdr *question = netlink_question(&room, RTM_GETROUTE, 0, &header, sizeof(header));

	question->nlmsg_flags &= ~NLM_F_ACK; /* one system call less for each backend */
	attribute_put_address(question, RTA_DST, &asked->destination);
	if (!address_is_unspecified(&asked->source))
		attribute_put_address(question, RTA_SRC, &asked->source);
	if (asked->link)
		mnl_attr_put_u32(question, RTA_OIF, asked->link);
	return -netlink_ask_by(asked->line, question, reader, context);
}

int route_ask(const struct route_question *question, struct route_answer *answer)
{
	*answer = (struct route_answer){0};
	return ask(question, RTM_F_FIB_MATCH | RTM_F_LOOKUP_TABLE, take_route, answer);
}

static int take_source(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *source = find(message, RTA_PREFSRC);

	if (source)
		*(struct address *)context = attribute_address(source);
	return MNL_CB_OK;
}

struct address route_ask_source(const struct route_question *question)
{
	struct address source = {.family = question->destination.family};

	ask(question, 0, take_source, &source);
	return source;
}

struct expansion {
	struct route_answer *answer;
	uint32_t weight;
	int error;
};

static int expand(struct route_answer *answer, uint32_t object, uint32_t weight);

static int take_object(const struct nlmsghdr *message, void *context)
{
	const struct nhmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *group = netlink_attribute(message, sizeof(*header), NHA_GROUP);
	const struct nlattr *gateway = netlink_attribute(message, sizeof(*header), NHA_GATEWAY);
	struct expansion *expansion = context;

	if (group) {
		const struct nexthop_grp *members = mnl_attr_get_payload(group);

		for (size_t i = 0; i < mnl_attr_get_payload_len(group) / sizeof(*members) && !expansion->error; i++) {
			/* Later kernels keep a weight's high bits in the byte that earlier headers call reserved. */
			const uint8_t *weight = (const uint8_t *)&members[i] + offsetof(struct nexthop_grp, weight);

			expansion->error = expand(expansion->answer, members[i].id, (weight[1] << 8 | weight[0]) + 1);
		}
		return MNL_CB_OK;
	}
	struct path *path = add_path(expansion->answer, expansion->weight, header->nh_flags);

	path->object = attribute_number(netlink_attribute(message, sizeof(*header), NHA_ID));
	path->link = attribute_number(netlink_attribute(message, sizeof(*header), NHA_OIF));
	path->encapsulates = netlink_attribute(message, sizeof(*header), NHA_ENCAP);
	if (gateway)
		path->gateway = attribute_address(gateway);
	return MNL_CB_OK;
}

static int expand(struct route_answer *answer, uint32_t object, uint32_t weight)
{
	struct expansion expansion = {answer, weight};
	struct netlink_room room;
	struct nlmsghdr *question =
		netlink_question(&room, RTM_GETNEXTHOP, 0, &(struct nhmsg){0}, sizeof(struct nhmsg));

	mnl_attr_put_u32(question, NHA_ID, object);
	const int error = -netlink_ask(question, take_object, &expansion);

	return error ? error : expansion.error;
}

int route_answer_expand(struct route_answer *answer)
{
	return answer->object ? expand(answer, answer->object, 1) : 0;
}
