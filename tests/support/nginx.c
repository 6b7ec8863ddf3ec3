#include "support/nginx.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/directory.h"
#include "support/loopback.h"
#include "support/process.h"
#include "support/server.h"

void nginx_start(nginx *balancer, int first_port, int second_port, const char *max_body_size) {
    int ports[] = {find_free_port(), first_port, second_port};
    char port_texts[3][16];
    for (size_t i = 0; i < 3; i++)
        (void)snprintf(port_texts[i], sizeof port_texts[i], "%d", ports[i]);
    make_temporary_directory(balancer->directory);
    (void)snprintf(balancer->url, sizeof balancer->url, "http://127.0.0.1:%d", ports[0]);
    balancer->process = spawn_process(
        (const char *[]){"tools/nginx-balancer", "--max-body-size", max_body_size,
                         balancer->directory, port_texts[0], port_texts[1], port_texts[2], NULL});
    wait_for_listener(&balancer->process, ports[0]);
}

void nginx_stop(nginx *balancer) {
    kill_process(&balancer->process);
    if (balancer->directory[0] != '\0') remove_directory(balancer->directory);
    *balancer = (nginx){0};
}

size_t nginx_count_responses(const nginx *balancer, int http_status) {
    char path[300];
    (void)snprintf(path, sizeof path, "%s/access.log", balancer->directory);
    FILE *log = fopen(path, "r");
    assert_non_null(log);
    size_t count = 0;
    for (char line[256]; fgets(line, sizeof line, log) != NULL;)
        count += strtol(line, NULL, 10) == http_status;
    (void)fclose(log);
    return count;
}
