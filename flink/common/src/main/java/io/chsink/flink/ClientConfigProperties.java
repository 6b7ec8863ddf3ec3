package io.chsink.flink;

import org.apache.flink.annotation.PublicEvolving;

/** The keys of ClickHouse's Java client that {@link ClickHouseClientConfig} takes as options. */
@PublicEvolving
public enum ClientConfigProperties {
    /** A PEM file with the certificate authorities to trust. */
    CA_CERTIFICATE("sslrootcert"),
    /** A PEM file with the client's certificate. */
    SSL_CERTIFICATE("sslcert"),
    /** A PEM file with the client's private key. */
    SSL_KEY("ssl_key"),
    /** The password of that key. */
    SSL_KEY_STORE_PASSWORD("key_store_password"),

    /** Whether the client authenticates with its certificate instead of a password. */
    SSL_AUTH("ssl_authentication"),

    /** The size of the upload buffer of each connection. */
    CLIENT_NETWORK_BUFFER_SIZE("client_network_buffer_size"),

    /** An upper bound on {@code sink.max-in-flight-requests}. */
    HTTP_MAX_OPEN_CONNECTIONS("max_open_connections"),

    /** The timeout for opening a connection. */
    CONNECTION_TIMEOUT("connection_timeout"),

    /** The timeout for a connection that transfers no data. */
    SOCKET_OPERATION_TIMEOUT("socket_timeout"),

    /** The kind of proxy. */
    PROXY_TYPE("proxy_type"),

    /** The proxy's host name. */
    PROXY_HOST("proxy_host"),

    /** The proxy's port. */
    PROXY_PORT("proxy_port"),

    /** The user name for the proxy. */
    PROXY_USER("proxy_user"),

    /** The password for the proxy. */
    PROXY_PASSWORD("proxy_password"),

    /** Whether to compress requests; false means {@code sink.compression=none}. */
    COMPRESS_CLIENT_REQUEST("decompress"),

    /** Whether to accept compressed responses. */
    COMPRESS_SERVER_RESPONSE("compress"),

    /** Becomes part of the user agent. */
    CLIENT_NAME("client_name");

    private final String key;

    ClientConfigProperties(String key) {
        this.key = key;
    }

    /** Returns the key to use in the map of client options. */
    public String getKey() {
        return key;
    }

    /** Returns the key of an HTTP header to send with each request. */
    public static String httpHeader(String name) {
        return "http_header_" + name;
    }
}
