#include "support/private_server.h"

#include <stdio.h>

#include "base/files.h"
#include "support/loopback.h"
#include "support/process.h"
#include "support/server.h"

void private_server_init(private_server *server) {
    *server = (private_server){.http_port = find_free_port(), .tcp_port = find_free_port()};
    make_temporary_directory(server->directory);
    (void)snprintf(server->url, sizeof server->url, "http://127.0.0.1:%d", server->http_port);
}

void private_server_write_file(const private_server *server, const char *name,
                               const char *content) {
    chs_buffer path = {0};
    chsink_error error;
    chsink_bytes bytes = chs_string_to_bytes(content);
    assert_ok(chs_local_filesystem.write(
        NULL, chs_format_path(&path, server->directory, "%s", name), &bytes, 1, &error));
    chs_buffer_free(&path);
}

void private_server_launch(private_server *server) {
    char keeper_variable[32] = "KEEPER_PORT=";
    char http_port[16];
    char tcp_port[16];
    if (server->keeper_port != 0)
        (void)snprintf(keeper_variable, sizeof keeper_variable, "KEEPER_PORT=%d",
                       server->keeper_port);
    (void)snprintf(http_port, sizeof http_port, "%d", server->http_port);
    (void)snprintf(tcp_port, sizeof tcp_port, "%d", server->tcp_port);
    server->process =
        spawn_process((const char *[]){"env", keeper_variable, "tools/clickhouse-server",
                                       server->directory, http_port, tcp_port, NULL});
}

void private_server_wait_until_ready(private_server *server) {
    /* The native listener opens after the HTTP listener. */
    wait_for_listener(&server->process, server->tcp_port);
}

void private_server_start(private_server *server) {
    private_server_launch(server);
    private_server_wait_until_ready(server);
}

void private_server_kill(private_server *server) { kill_process(&server->process); }

void private_server_remove(private_server *server) {
    private_server_kill(server);
    remove_directory(server->directory);
}
