#include "support/zookeeper.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/directory.h"
#include "support/loopback.h"
#include "support/process.h"
#include "support/server.h"

void zookeeper_init(zookeeper *keeper) {
    *keeper = (zookeeper){.port = find_free_port()};
    make_temporary_directory(keeper->directory);
}

/* ZooKeeper listens before it accepts sessions; its `srvr` command shows when it does. */
static bool is_serving(int port) {
    char response[32] = "";
    int connection = connect_to_loopback(port);
    assert_true(connection >= 0);
    if (write(connection, "srvr", 4) == 4)
        (void)recv(connection, response, sizeof response - 1, MSG_WAITALL);
    close(connection);
    return strstr(response, "Zookeeper version") != NULL;
}

void zookeeper_start(zookeeper *keeper) {
    char port[16];
    (void)snprintf(port, sizeof port, "%d", keeper->port);
    keeper->process =
        spawn_process((const char *[]){"tools/zookeeper-server", keeper->directory, port, NULL});
    wait_for_listener(&keeper->process, keeper->port);
    while (!is_serving(keeper->port)) usleep(20000);
}

void zookeeper_kill(zookeeper *keeper) { kill_process(&keeper->process); }

void zookeeper_remove(zookeeper *keeper) {
    zookeeper_kill(keeper);
    remove_directory(keeper->directory);
}
