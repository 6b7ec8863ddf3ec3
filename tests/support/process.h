/* Child processes that serve a loopback port. */
#pragma once

#include <sys/types.h>

/* Starts the NULL-terminated command. On Linux the child is killed when the calling thread exits,
 * so a test that crashes or times out leaves no process behind. */
pid_t spawn_process(const char *const *arguments);

/* Waits until `port` accepts connections, and fails the test if the process exits first. */
void wait_for_listener(pid_t *process, int port);

/* Sends SIGKILL, reaps the process and sets `*process` to 0. Does nothing if it is 0 already. */
void kill_process(pid_t *process);
