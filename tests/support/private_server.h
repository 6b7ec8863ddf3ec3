/* A ClickHouse server owned by the test, which can configure, kill and restart it. */
#pragma once

#include <sys/types.h>

#include "support/directory.h"

typedef struct private_server {
    char directory[256];
    char url[64];
    int http_port;
    int tcp_port;
    int keeper_port; /* if set before the start, the server is a replica that uses this ZooKeeper */
    pid_t process;
} private_server;

/* Chooses the directory and the ports. */
void private_server_init(private_server *server);
/* Writes a file such as "users.xml" or "config.d/cluster.xml". */
void private_server_write_file(const private_server *server, const char *name, const char *content);
void private_server_start(private_server *server);
/* The two steps of private_server_start, so that several servers can start concurrently. */
void private_server_launch(private_server *server);
void private_server_wait_until_ready(private_server *server);
void private_server_kill(private_server *server);
/* Kills the server if it is running, and removes its directory. */
void private_server_remove(private_server *server);
