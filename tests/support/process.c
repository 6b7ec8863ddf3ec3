#include "support/process.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/clock.h"
#include "support/loopback.h"
#include "support/server.h"

/* A launcher's first run downloads or installs its server. */
enum { START_TIMEOUT_MS = 240000, MAX_INHERITED_DESCRIPTOR = 1023 };

pid_t spawn_process(const char *const *arguments) {
    pid_t process = fork();
    assert_true(process >= 0);
    if (process > 0) return process;
#ifdef __linux__
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    /* An inherited socket would stay open after the test has closed it. */
    for (int descriptor = STDERR_FILENO + 1; descriptor <= MAX_INHERITED_DESCRIPTOR; descriptor++)
        close(descriptor);
    execvp(arguments[0], (char *const *)arguments);
    _exit(127);
}

void wait_for_listener(pid_t *process, int port) {
    int64_t deadline_ms = chs_get_monotonic_ms() + START_TIMEOUT_MS;
    int connection = -1;
    while ((connection = connect_to_loopback(port)) < 0) {
        int status = 0;
        if (waitpid(*process, &status, WNOHANG) != 0) {
            *process = 0;
            fail_msg("The server for port %d exited with wait status %d.", port, status);
        }
        if (chs_get_monotonic_ms() > deadline_ms)
            fail_msg("Nothing listens on port %d after %d ms.", port, START_TIMEOUT_MS);
        usleep(20000);
    }
    close(connection);
}

void kill_process(pid_t *process) {
    if (*process == 0) return;
    kill(*process, SIGKILL);
    waitpid(*process, NULL, 0);
    *process = 0;
}
