/* TCP sockets on 127.0.0.1. */
#pragma once

/* Returns a socket that listens on a free port, and stores the port in `*port`. */
int listen_on_loopback(int *port);

/* Returns a socket connected to `port`, or -1. */
int connect_to_loopback(int port);

/* Returns a port that nothing listens on. */
int find_free_port(void);
