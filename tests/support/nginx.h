/* A real nginx on loopback that balances requests over two upstream ports, round-robin. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef struct nginx {
    char directory[256];
    char url[64];
    pid_t process;
} nginx;

/* The ports may be equal. `max_body_size` is nginx's client_max_body_size: "1m", or "0" for no
 * limit. */
void nginx_start(nginx *balancer, int first_port, int second_port, const char *max_body_size);
/* Kills the process and removes its directory. Does nothing if `balancer` is zeroed or stopped. */
void nginx_stop(nginx *balancer);

/* Counts the responses that had `http_status`. */
size_t nginx_count_responses(const nginx *balancer, int http_status);
