#include "control/cli/rehearsal.h"

#include "control/programs.h"
#include "control/snapshot/offline.h"

#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>

bool rehearsal_start(struct rehearsal *rehearsal, const struct start *start, bool verbose, struct failure *failure)
{
	char *arguments[] = {"halbach-dataplane", verbose ? "--verbose" : NULL, NULL};
	int ends[2];

	*rehearsal = (struct rehearsal){.channel.socket = -1};
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return failed(failure, "cannot make a socket: %m");
	rehearsal->channel.socket = ends[0];
	rehearsal->process = start_program(arguments, ends[1], failure);
	close(ends[1]);
	return rehearsal->process &&
	       channel_ask(&rehearsal->channel, MESSAGE_START, start, sizeof(*start), NO_ATTACHMENT, failure);
}

bool rehearsal_commit(struct rehearsal *rehearsal, const struct config *config, struct failure *failure)
{
	struct situation situation = offline_situation(config);
	const bool done = channel_commit(&rehearsal->channel, &situation, failure);

	offline_situation_free(&situation);
	return done;
}

void rehearsal_end(struct rehearsal *rehearsal)
{
	int status;

	channel_close(&rehearsal->channel);
	if (rehearsal->process && TEMP_FAILURE_RETRY(waitpid(rehearsal->process, &status, 0)) > 0 &&
	    WIFSIGNALED(status))
		warnx("halbach-dataplane was ended by a signal: %s", strsignal(WTERMSIG(status)));
}
