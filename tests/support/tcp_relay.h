/* A TCP relay on loopback, with which a test can disconnect one replica from ZooKeeper. */
#pragma once

#include <stdbool.h>

typedef struct tcp_relay tcp_relay;

tcp_relay *tcp_relay_start(int target_port);
/* Accepts NULL. */
void tcp_relay_stop(tcp_relay *relay);
int tcp_relay_get_port(const tcp_relay *relay);

/* While it is disconnected, it closes its open connections and each new one. */
void tcp_relay_set_connected(tcp_relay *relay, bool is_connected);
