#include "control/cli/client.h"
#include "control/config/file.h"
#include "control/config/notation.h"
#include "control/memory.h"
#include "control/snapshot/answers.h"

#include <stdlib.h>

const struct command_option dry_run_option = {"dry-run", 0, NULL, "say what would change, and change nothing"};
static const struct command_option confirm_option = {"confirm", 0, "TIME",
						     "undo it unless 'halbach confirm' comes within this time"};

static json_t *send_file(const struct invocation *invocation, const char *request, json_t *arguments, const char *path)
{
	struct failure failure;
	size_t length;
	char *text = file_read(strcmp(path, "-") ? path : "/dev/stdin", MAX_FILE_BYTES, &length);

	if (!text) {
		failure_set(&failure, "cannot read %s: %s", path,
			    errno == EFBIG ? "it is over the limit for a configuration" : strerror(errno));
		json_decref(arguments);
		return make_refusal(failure.text);
	}

	char *attached = path_beside(path, basename(path));
	const size_t name_size = strlen(attached) + 1;

	attached = reallocate(attached, name_size + length, 1);
	memcpy(attached + name_size, text, length);

	json_t *answer = ask_daemon_with(invocation, request, arguments, CHANGE_PATIENCE,
					 &(struct exchange){attached, name_size + length});

	free(attached);
	free(text);
	return answer;
}

/* They name the file as it was typed, as those of check do. */
static void print_errors(const char *path, const json_t *answer)
{
	json_t *error;
	size_t index;

	json_array_foreach (json_object_get(answer, "errors"), index, error) {
		struct mistake mistake = {number_field(error, "line"), number_field(error, "column"),
					  (char *)text_field(error, "message")};

		print_mistakes(path, &(struct mistakes){&mistake, 1});
		json_object_set_new(error, "file", json_text(path));
	}
}

json_t *ask_daemon_about(const struct invocation *invocation, const char *request, json_t *arguments, const char *path)
{
	json_t *answer = send_file(invocation, request, arguments, path);

	print_errors(path, answer);
	return answer;
}

static int run(const struct invocation *invocation)
{
	const char *confirm = option_value(invocation, &confirm_option);
	uint64_t nanoseconds = 0;
	struct failure failure;

	if (confirm && !parse_duration(confirm, &nanoseconds, &failure))
		return wrong_usage(invocation, "--confirm: %s", failure.text);
	if (confirm && !nanoseconds)
		return wrong_usage(invocation, "--confirm needs some time, as in 60s");

	json_t *arguments = json_pack("{sb sb sI}", "dry_run", !!option_value(invocation, &dry_run_option), "force",
				      !!option_value(invocation, &force_option), "confirm",
				      (json_int_t)((nanoseconds + 999999) / 1000000));

	return show_answer(invocation, ask_daemon_about(invocation, "apply", arguments, invocation->operands[0]),
			   print_changes);
}

const struct command apply_command = {
	.name = "apply",
	.operands = "FILE",
	.least_operands = 1,
	.most_operands = 1,
	.summary = "put a configuration in force, whole or not at all, and say what changed",
	.details = "It returns once the change is stored and live. FILE may be - for standard input.\n"
		   "Another hash_key, emptying a service that has live flows, and draining a service's last usable\n"
		   "backend need --force.\n",
	.examples = "halbach apply halbach.yaml --dry-run\n"
		    "halbach apply halbach.yaml\n"
		    "halbach apply halbach.yaml --confirm 60s\n",
	.options = {&dry_run_option, &confirm_option, &force_option, &socket_option, &json_option},
	.run = run,
};
