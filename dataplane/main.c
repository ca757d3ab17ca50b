/* halbach-dataplane is started by the halbach command, with a socket to it as standard input. */
#include "dataplane/server.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const bool verbose = argc == 2 && !strcmp(argv[1], "--verbose");
	struct stat input;

	if (argc > 1 + verbose || fstat(STDIN_FILENO, &input) < 0 || !S_ISSOCK(input.st_mode)) {
		fputs("halbach-dataplane " HALBACH_VERSION " is started by halbach: see 'halbach --help'\n", stderr);
		return 2;
	}
	/* Before Linux 6.14, a program that is started from a descriptor is named by its number. */
	prctl(PR_SET_NAME, argv[0]);
	/* An output that has been closed, or is too large, is an error to report like any other. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	serve_requests(STDIN_FILENO, verbose);
	return 0;
}
