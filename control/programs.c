#include "control/programs.h"

#include "control/memory.h"

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

_Noreturn static void become(const char *path, const char *const *arguments, struct launch launch, pid_t parent)
{
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (launch.apart)
		setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (unsigned i = 0; i < launch.file_count; i++)
		fcntl(launch.files[i], F_SETFD, 0);
	if (getppid() == parent && dup2(launch.input, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
		execv(path, (char *const *)arguments);
	warn("cannot start %s", path);
	_exit(EXIT_FAILURE);
}

pid_t start_program(const char *const *arguments, struct launch launch, struct failure *failure)
{
	static char *folder;

	/* Once, as an upgrade takes this file away. */
	if (!folder && (folder = realpath("/proc/self/exe", NULL)))
		dirname(folder);
	if (!folder)
		return failed(failure, "cannot find %s: /proc/self/exe: %m", arguments[0]);
	char *path = format_text("%s/%s", folder, arguments[0]);
	const pid_t parent = getpid(), child = access(path, X_OK) < 0 ? -1 : fork();

	if (!child)
		become(path, arguments, launch, parent);
	if (child < 0)
		failure_set(failure, "cannot start %s: %m", path);
	free(path);
	return child < 0 ? 0 : child;
}

pid_t start_dataplane_program(struct launch launch, bool verbose, int *socket, struct failure *failure)
{
	const char *arguments[] = {"halbach-dataplane", verbose ? "--verbose" : NULL, NULL};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return failed(failure, "cannot make a socket: %m");
	*socket = ends[0];
	launch.input = ends[1];
	const pid_t process = start_program(arguments, launch, failure);
	close(ends[1]);
	return process;
}
