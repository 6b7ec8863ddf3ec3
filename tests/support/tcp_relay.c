#include "support/tcp_relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/loopback.h"
#include "support/server.h"

enum { SOCKET_COUNT = 32, POLL_INTERVAL_MS = 10 };

struct tcp_relay {
    /* Immutable after tcp_relay_start. */
    int port;
    int target_port;
    /*
     * sockets[i] and sockets[i ^ 1] are the two sides of a connection, or -1. The listener is last.
     * Owned by `thread` while it runs.
     */
    struct pollfd sockets[SOCKET_COUNT + 1];
    pthread_t thread;
    atomic_bool is_connected, is_stopping;
};

static void close_connection(tcp_relay *relay, size_t index) {
    for (size_t side = 0; side < 2; side++) {
        struct pollfd *entry = &relay->sockets[index ^ side];
        if (entry->fd >= 0) close(entry->fd);
        *entry = (struct pollfd){-1, POLLIN, 0};
    }
}

static void accept_connection(tcp_relay *relay) {
    int client = accept(relay->sockets[SOCKET_COUNT].fd, NULL, NULL);
    if (client < 0) return;
    size_t index = 0;
    while (index < SOCKET_COUNT && relay->sockets[index].fd >= 0) index += 2;
    bool is_accepted = index < SOCKET_COUNT && relay->is_connected;
    int target = is_accepted ? connect_to_loopback(relay->target_port) : -1;
    if (target < 0) {
        close(client);
        return;
    }
    relay->sockets[index].fd = client;
    relay->sockets[index + 1].fd = target;
    (void)setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    (void)setsockopt(target, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static bool forward_bytes(int source, int destination) {
    char bytes[16384];
    ssize_t size = read(source, bytes, sizeof bytes);
    return size > 0 && write(destination, bytes, (size_t)size) == size;
}

static void *run_relay(void *context) {
    tcp_relay *relay = context;
    struct pollfd *sockets = relay->sockets;
    while (!relay->is_stopping) {
        if (poll(sockets, SOCKET_COUNT + 1, POLL_INTERVAL_MS) < 0) continue;
        for (size_t i = 0; i < SOCKET_COUNT; i++)
            if (!relay->is_connected ||
                (sockets[i].revents != 0 && !forward_bytes(sockets[i].fd, sockets[i ^ 1].fd)))
                close_connection(relay, i);
        if (sockets[SOCKET_COUNT].revents != 0) accept_connection(relay);
    }
    return NULL;
}

tcp_relay *tcp_relay_start(int target_port) {
    (void)signal(SIGPIPE, SIG_IGN);
    tcp_relay *relay = calloc(1, sizeof *relay);
    relay->target_port = target_port;
    relay->is_connected = true;
    for (size_t i = 0; i < SOCKET_COUNT; i++) relay->sockets[i] = (struct pollfd){-1, POLLIN, 0};
    relay->sockets[SOCKET_COUNT] = (struct pollfd){listen_on_loopback(&relay->port), POLLIN, 0};
    assert_int_equal(pthread_create(&relay->thread, NULL, run_relay, relay), 0);
    return relay;
}

void tcp_relay_stop(tcp_relay *relay) {
    if (relay == NULL) return;
    relay->is_stopping = true;
    pthread_join(relay->thread, NULL);
    for (size_t i = 0; i < SOCKET_COUNT; i += 2) close_connection(relay, i);
    close(relay->sockets[SOCKET_COUNT].fd);
    free(relay);
}

int tcp_relay_get_port(const tcp_relay *relay) { return relay->port; }

void tcp_relay_set_connected(tcp_relay *relay, bool is_connected) {
    relay->is_connected = is_connected;
}
