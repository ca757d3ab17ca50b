/* The CPU, the kernel, cores, hugepages and privileges. */
#include "control/daemon/supervisor/checks.h"
#include "control/doctor/doctor.h"
#include "dataplane/contract/buffers.h"
#include "dataplane/contract/cores.h"
#include "dataplane/contract/isa.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define CORE "/sys/devices/system/cpu/cpu%u/"

void examine_machine(struct examination *examination)
{
	const enum isa isa = examination->running ? examination->running->isa : isa_chosen();
	struct utsname kernel;

	if (!__builtin_cpu_supports("sse4.2"))
		find(examination, "cpu", LEVEL_PROBLEM,
		     "DPDK needs SSE4.2; give a virtual machine the host's CPU model");
	else if (isa < isa_supported())
		find(examination, "cpu", LEVEL_WARNING,
		     "HALBACH_ISA holds the packet path to %s, though the CPU has %s; where Halbach is started, run: "
		     "unset HALBACH_ISA",
		     isa_name(isa), isa_name(isa_supported()));
	else if (isa == ISA_BASELINE)
		find(examination, "cpu", LEVEL_WARNING,
		     "without AVX2 the packet path is slower; give a virtual machine the host's CPU model");
	find(examination, "cpu", LEVEL_OK_IF_ALONE, "the packet path uses %s", isa_name(isa));

	uname(&kernel);
	if (strverscmp(kernel.release, "6.1") < 0)
		find(examination, "kernel", LEVEL_WARNING,
		     "Halbach is made for Linux 6.1 or later, and this is %s; install a newer one", kernel.release);
	find(examination, "kernel", LEVEL_OK_IF_ALONE, "Linux %s", kernel.release);
}

static void examine_core(struct examination *examination, unsigned worker)
{
	const uint16_t *cores = examination->setup.cores;
	const struct doctor_line siblings = read_line(CORE "topology/thread_siblings_list", cores[worker]);
	const struct doctor_line governor = read_line(CORE "cpufreq/scaling_governor", cores[worker]);

	for (unsigned i = 0; i < worker && *siblings.text; i++)
		if (!strcmp(siblings.text, read_line(CORE "topology/thread_siblings_list", cores[i]).text))
			find(examination, "cores", LEVEL_WARNING,
			     "cores %u and %u are threads of one physical core, so their workers slow each other; "
			     "choose node.cores by 'lscpu -e'",
			     cores[i], cores[worker]);
	if (*governor.text && strcmp(governor.text, "performance") != 0)
		find(examination, "cores", LEVEL_WARNING,
		     "core %u has the governor %s, which slows it between bursts; run: cpupower -c %u frequency-set -g "
		     "performance",
		     cores[worker], governor.text, cores[worker]);
}

void examine_cores(struct examination *examination)
{
	const struct node_setup *setup = &examination->setup;
	cpu_set_t others = cores_allowed();
	struct failure failure;

	if (!choose_cores(&examination->config->node, &examination->setup, &failure)) {
		find(examination, "cores", LEVEL_PROBLEM, "%s", failure.text);
		return;
	}
	for (unsigned i = 0; i < setup->worker_count; i++) {
		examine_core(examination, i);
		CPU_CLR(setup->cores[i], &others);
	}
	if (!CPU_COUNT(&others))
		find(examination, "cores", LEVEL_WARNING,
		     "the workers leave no core for health checks, the kernel and commands; take one out of "
		     "node.cores, or add one");
	find(examination, "cores", LEVEL_OK_IF_ALONE, "%u for workers, and %d for everything else", setup->worker_count,
	     CPU_COUNT(&others));
}

static bool has_port(const struct node *node, enum port_kind kind)
{
	for (uint32_t i = 0; i < node->port_count; i++)
		if (node->ports[i].kind == kind)
			return true;
	return false;
}

void examine_memory(struct examination *examination)
{
	const struct node *node = &examination->config->node;
	const size_t bytes = buffers_bytes(&examination->setup);
	const bool pci = has_port(node, PORT_PCI);
	bool declined = false;
	struct failure failure;

	for (uint32_t i = 0; i < node->eal_count; i++)
		declined |= !strcmp(node->eal[i], "--no-huge");
	if (declined)
		find(examination, "hugepages", LEVEL_OK, "none are used, as node.eal says");
	else if (examination->running && examination->running->hugepages)
		find(examination, "hugepages", LEVEL_OK, "the buffers are in hugepages");
	else if (!hugepages_suffice(bytes, &failure))
		find_failure(examination, "hugepages", pci ? LEVEL_PROBLEM : LEVEL_WARNING,
			     pci ? "for a PCI port" : "only for full speed", &failure);
	else if (examination->running)
		find(examination, "hugepages", LEVEL_WARNING,
		     "enough are free now, but were not at the start; run: systemctl restart halbach");
	else
		find(examination, "hugepages", LEVEL_OK, "the %zu MB that it needs are free", (bytes >> 20) + 1);
}

bool has_capability(unsigned capability)
{
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	syscall(SYS_capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3}, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

void examine_privileges(struct examination *examination)
{
	const struct config *config = examination->config;
	const struct node *node = &config->node;
	const bool xdp = has_port(node, PORT_KERNEL), pci = has_port(node, PORT_PCI);
	const bool tap = pci || (has_port(node, PORT_VIRTUAL) && !mac_is_given(&node->gateway_mac));
	bool probes = false;

	for (uint32_t i = 0; i < config->service_count; i++)
		probes |= config->services[i].check.given && config->services[i].check.via == VIA_TUNNEL;

	const bool tun = tap || probes || node->announce == ANNOUNCE_ROUTE;
	const struct {
		unsigned capability;
		const char *name;
		bool needed;
	} needs[] = {
		{CAP_NET_ADMIN, "CAP_NET_ADMIN", xdp || tun},
		{CAP_NET_RAW, "CAP_NET_RAW", xdp || probes || node->announce == ANNOUNCE_ARP},
		{CAP_IPC_LOCK, "CAP_IPC_LOCK", xdp || pci},
		{CAP_SYS_ADMIN, "CAP_SYS_ADMIN", xdp || probes},
	};
	char missing[80] = "", *end = missing;

	for (size_t i = 0; i < sizeof(needs) / sizeof(*needs); i++)
		if (needs[i].needed && !has_capability(needs[i].capability))
			end += sprintf(end, "%s%s", *missing ? ", " : "", needs[i].name);
	if (*missing)
		find(examination, "privileges", LEVEL_PROBLEM,
		     "this configuration needs %s; start it with sudo, or run: sudo systemctl start halbach", missing);
	if (tun && access("/dev/net/tun", F_OK) < 0)
		find(examination, "privileges", LEVEL_PROBLEM, "there is no /dev/net/tun; run: modprobe tun");
	find(examination, "privileges", LEVEL_OK_IF_ALONE, "it has all that this configuration needs");
}
