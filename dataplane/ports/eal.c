#include "dataplane/ports/eal.h"

#include "dataplane/contract/buffers.h"
#include "dataplane/contract/cores.h"

#include <errno.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 16 + 2 * MAX_PORTS + MAX_EAL_ARGUMENTS };

static int real_stderr = -1;

void eal_hush(void)
{
	const int log = memfd_create("log", MFD_CLOEXEC);

	real_stderr = dup(STDERR_FILENO);
	dup2(log, STDERR_FILENO);
	dup2(log, STDOUT_FILENO);
	close(log);
}

void eal_unhush(struct failure *failure)
{
	char tail[400] = {0};

	if (real_stderr < 0)
		return;
	const off_t size = lseek(STDERR_FILENO, 0, SEEK_END), most = sizeof(tail) - 1;
	/* Less the last newline. */
	if (failure &&
	    pread(STDERR_FILENO, tail, size - 1 < most ? size - 1 : most, size - 1 < most ? 0 : size - 1 - most) > 0) {
		const struct failure cause = *failure;
		const char *newline = strrchr(tail, '\n');

		failure_set(failure, "%.500s (DPDK's last words were \"%s\"; --verbose shows all)", cause.text,
			    newline ? newline + 1 : tail);
	}
	dup2(real_stderr, STDERR_FILENO);
	dup2(real_stderr, STDOUT_FILENO);
	close(real_stderr);
	real_stderr = -1;
	rte_openlog_stream(fopen("/dev/null", "we"));
}

static bool has_argument(const struct node_setup *setup, const char *start)
{
	for (unsigned i = 0; i < setup->eal_count; i++)
		if (!strncmp(setup->eal[i], start, strlen(start)))
			return true;
	return false;
}

struct command_line {
	int count;
	char *words[MOST_ARGUMENTS];
	char lcores[16 * (MAX_WORKERS + 1)];
	char megabytes[24];
};

static void add(struct command_line *line, const char *word)
{
	line->words[line->count++] = (char *)word;
}

/* Returns the cores that no worker has, or all if none is left. */
static cpu_set_t add_cores(struct command_line *line, const struct node_setup *setup)
{
	const cpu_set_t allowed = cores_allowed();
	cpu_set_t others = allowed;

	for (unsigned i = 0; i < setup->worker_count; i++)
		CPU_CLR(setup->cores[i], &others);
	if (!CPU_COUNT(&others))
		others = allowed;
	char *end = line->lcores + sprintf(line->lcores, "0@%d", cores_last(&others));
	for (unsigned i = 0; i < setup->worker_count; i++)
		end += sprintf(end, ",%u@%u", i + 1, setup->cores[i]);
	add(line, "--lcores");
	add(line, line->lcores);
	return others;
}

/* Returns the first PCI port, or NULL. Other ports are probed later, one at a time. */
static const struct port_setup *add_devices(struct command_line *line, const struct node_setup *setup)
{
	const struct port_setup *first = NULL;

	for (const struct port_setup *port = setup->ports; port < setup->ports + setup->port_count; port++) {
		if (port->kind != PORT_PCI)
			continue;
		add(line, "-a");
		add(line, port->name);
		first = first ? first : port;
	}
	if (!first && !has_argument(setup, "-a") && !has_argument(setup, "--allow"))
		add(line, "--no-pci");
	return first;
}

static bool add_memory(struct command_line *line, const struct node_setup *setup, const struct port_setup *pci_port,
		       struct failure *failure)
{
	const size_t bytes = buffers_bytes(setup);

	if (hugepages_suffice(bytes, failure) && !has_argument(setup, "--no-huge")) {
		/* This needs no hugetlbfs mount, and leaves no file behind. */
		add(line, "--in-memory");
		add(line, "--single-file-segments");
		return true;
	}
	if (pci_port && !has_argument(setup, "--no-huge"))
		return failed_in_port(failure, pci_port);
	snprintf(line->megabytes, sizeof(line->megabytes), "-m%zu", (bytes >> 20) + 1);
	add(line, "--no-huge");
	add(line, "--no-shconf");
	add(line, line->megabytes);
	return true;
}

bool eal_start(const struct node_setup *setup, struct failure *failure)
{
	static struct command_line line = {2, {"halbach-dataplane", "--no-telemetry"}};
	const cpu_set_t others = add_cores(&line, setup);

	if (!add_memory(&line, setup, add_devices(&line, setup), failure))
		return false;
	for (unsigned i = 0; i < setup->eal_count; i++)
		add(&line, setup->eal[i]);
	/* DPDK makes a run-time folder that it then has no use for, unless it cannot. */
	setenv("RUNTIME_DIRECTORY", "/dev/null", true);
	rte_openlog_stream(stderr);
	if (rte_eal_init(line.count, line.words) < 0)
		return failed(failure, "DPDK did not start: %s%s%s", rte_strerror(rte_errno),
			      rte_errno == ENOMEM ? "; it needs some 100 MB, and reserves 130 GB of addresses: lift "
						    "any limit with 'ulimit -v unlimited'"
						  : "",
			      setup->eal_count ? "; check node.eal" : "");
	cores_restore(&others);
	return true;
}
