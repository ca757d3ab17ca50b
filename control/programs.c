#include "control/programs.h"

#include "control/memory.h"

#include <err.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static pid_t start_file(const char *path, char *const *arguments, int input, struct failure *failure)
{
	const pid_t parent = getpid(), child = access(path, X_OK) < 0 ? -1 : fork();

	if (child < 0)
		return failed(failure, "cannot start %s: %m", path);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == parent && dup2(input, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
		execv(path, arguments);
	warn("cannot start %s", path);
	_exit(EXIT_FAILURE);
}

pid_t start_program(char *const *arguments, int input, struct failure *failure)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		return failed(failure, "cannot find %s: /proc/self/exe: %m", arguments[0]);
	char *path = format_text("%s/%s", dirname(self), arguments[0]);
	const pid_t child = start_file(path, arguments, input, failure);
	free(path);
	free(self);
	return child;
}
