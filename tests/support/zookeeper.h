/* A ZooKeeper server owned by the test, which can kill and restart it. */
#pragma once

#include <sys/types.h>

typedef struct zookeeper {
    char directory[256];
    int port;
    pid_t process;
} zookeeper;

/* Chooses the directory and the port. */
void zookeeper_init(zookeeper *keeper);
/* Starts it with the data of its previous run, if any, and waits until it accepts sessions. */
void zookeeper_start(zookeeper *keeper);
void zookeeper_kill(zookeeper *keeper);
/* Kills the server if it is running, and removes its directory. */
void zookeeper_remove(zookeeper *keeper);
