#include "control/programs.h"

#include "control/memory.h"

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

_Noreturn static void become(int program, const char *const *arguments, struct launch launch, pid_t parent)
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
		fexecve(program, (char *const *)arguments, environ);
	warn("cannot start %s", arguments[0]);
	_exit(EXIT_NOT_STARTED);
}

/* Each is opened once, and stays the same program whatever is installed in its place. */
static int open_program(const char *name, struct failure *failure)
{
	static int control = -1, dataplane = -1;
	int *program = strcmp(name, DATAPLANE_PROGRAM) ? &control : &dataplane;
	char self[PATH_MAX];

	if (*program >= 0)
		return *program;
	if (!realpath("/proc/self/exe", self)) {
		failure_set(failure, "cannot find %s: /proc/self/exe: %m", name);
		return -1;
	}
	char *path = format_text("%s/%s", dirname(self), name);

	if (access(path, X_OK) < 0 || (*program = open(path, O_PATH | O_CLOEXEC)) < 0)
		failure_set(failure, "cannot start %s: %m", path);
	free(path);
	return *program;
}

bool hold_programs(struct failure *failure)
{
	return open_program(CONTROL_PROGRAM, failure) >= 0 && open_program(DATAPLANE_PROGRAM, failure) >= 0;
}

pid_t start_program(const char *const *arguments, struct launch launch, struct failure *failure)
{
	const int program = open_program(arguments[0], failure);

	if (program < 0)
		return 0;
	const pid_t parent = getpid(), child = fork();

	if (!child)
		become(program, arguments, launch, parent);
	return child < 0 ? failed(failure, "cannot start %s: %m", arguments[0]) : child;
}

pid_t start_dataplane_program(struct launch launch, bool verbose, int *socket, struct failure *failure)
{
	const char *arguments[] = {DATAPLANE_PROGRAM, verbose ? "--verbose" : NULL, NULL};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return failed(failure, "cannot make a socket: %m");
	*socket = ends[0];
	launch.input = ends[1];
	const pid_t process = start_program(arguments, launch, failure);
	close(ends[1]);
	return process;
}
