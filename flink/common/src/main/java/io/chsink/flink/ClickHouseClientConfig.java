package io.chsink.flink;

import static org.apache.flink.util.Preconditions.checkNotNull;

import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.flink.annotation.PublicEvolving;

/**
 * The endpoints, credentials and default table of a sink. Creating one opens no connection.
 *
 * <p>It is serialized into the job graph, including the password.
 */
@PublicEvolving
public class ClickHouseClientConfig implements Serializable {
    private static final long serialVersionUID = 1L;

    private static final String SUPPORT_DEFAULT = "sink.support-default";
    private static final String JSON_AS_STRING = "sink.json-as-string";

    /** By the keys of the engine's options. */
    private final Map<String, String> options = new LinkedHashMap<>();

    private RetryPolicy retryPolicy;
    private BatchFailureStrategy batchFailureStrategy = BatchFailureStrategy.STOP_FLINK;

    /**
     * Creates a config whose JSON columns accept strings.
     *
     * @param url one or more comma-separated HTTP(S) endpoints that serve the same table
     */
    public ClickHouseClientConfig(
            String url, String username, String password, String database, String tableName) {
        this(url, username, password, database, tableName, true);
    }

    /** Creates a config without client options or server settings. */
    public ClickHouseClientConfig(
            String url,
            String username,
            String password,
            String database,
            String tableName,
            boolean enableJsonSupportAsString) {
        this(url, username, password, database, tableName, null, null, enableJsonSupportAsString);
    }

    /**
     * Creates a config. Every argument except {@code url} may be null.
     *
     * @param url one or more comma-separated HTTP(S) endpoints that serve the same table
     * @param options client options, by the keys of {@link ClientConfigProperties}
     * @param serverSettings ClickHouse settings that are sent with each insert
     * @param enableJsonSupportAsString whether JSON columns accept strings
     */
    public ClickHouseClientConfig(
            String url,
            String username,
            String password,
            String database,
            String tableName,
            Map<String, String> options,
            Map<String, String> serverSettings,
            boolean enableJsonSupportAsString) {
        putOption("url", checkNotNull(url, "url"));
        putOption("username", username);
        putOption("password", password);
        putOption("database", database);
        putOption("table", tableName);
        setOptions(options);
        setServerSettings(serverSettings);
        setEnableJsonSupportAsString(enableJsonSupportAsString);
    }

    /** Returns the default table, or null if there is none. */
    public String getTableName() {
        return options.get("table");
    }

    /** Adds client options; see {@link ClientConfigProperties}. */
    public final void setOptions(Map<String, String> clientOptions) {
        putOptions("clickhouse.client.", clientOptions);
    }

    /** Adds ClickHouse settings to each insert. */
    public final void setServerSettings(Map<String, String> serverSettings) {
        putOptions("clickhouse.server.", serverSettings);
    }

    /**
     * Sets whether a null for a column that is neither Nullable nor has a DEFAULT becomes the
     * type's zero, instead of a bad row. It also makes RowBinaryWithDefaults the default format of
     * byte[] records.
     */
    public void setSupportDefault(Boolean supportDefault) {
        putOption(SUPPORT_DEFAULT, supportDefault);
    }

    /** Returns the value of {@link #setSupportDefault}, which is false by default. */
    public Boolean getSupportDefault() {
        return Boolean.valueOf(options.get(SUPPORT_DEFAULT));
    }

    /** Sets whether JSON columns accept strings. The default is true. */
    public final void setEnableJsonSupportAsString(boolean enable) {
        putOption(JSON_AS_STRING, enable);
    }

    /** Returns whether JSON columns accept strings. */
    public Boolean getEnableJsonSupportAsString() {
        return Boolean.valueOf(options.get(JSON_AS_STRING));
    }

    /** Sets how often a failed insert is retried before the job fails. */
    public void setNumberOfRetries(int retries) {
        setRetryPolicy(RetryPolicy.limited(retries));
    }

    /** Returns the retry limit, or Integer.MAX_VALUE if the count is unlimited. */
    public int getNumberOfRetries() {
        return retryPolicy == null
                ? Integer.MAX_VALUE
                : retryPolicy.getValueOrDefault(Integer.MAX_VALUE);
    }

    /** Sets the retry policy for transient errors. */
    public void setRetryPolicy(RetryPolicy retryPolicy) {
        this.retryPolicy = checkNotNull(retryPolicy, "retryPolicy");
    }

    /** Returns null by default. The sink then retries for {@code sink.retry-timeout}. */
    public RetryPolicy getRetryPolicy() {
        return retryPolicy;
    }

    /** Sets how bad rows are handled. */
    public void setBatchFailureStrategy(BatchFailureStrategy strategy) {
        batchFailureStrategy = checkNotNull(strategy, "strategy");
    }

    /** Returns how bad rows are handled. */
    public BatchFailureStrategy getBatchFailureStrategy() {
        return batchFailureStrategy;
    }

    /** Omits the URL and the options, which may contain secrets. */
    @Override
    public String toString() {
        return "ClickHouseClientConfig{" + options.get("database") + "." + getTableName() + "}";
    }

    Map<String, String> toOptions() {
        Map<String, String> result = new LinkedHashMap<>(options);
        if (retryPolicy != null && retryPolicy.isForever()) {
            result.put("sink.retry-timeout", "forever");
        } else if (retryPolicy != null) {
            result.put("sink.max-retries", Integer.toString(retryPolicy.getValue()));
        }
        if (batchFailureStrategy == BatchFailureStrategy.DROP_BATCH) {
            result.put("sink.on-error", "skip");
        }
        return result;
    }

    private void putOptions(String prefix, Map<String, String> values) {
        if (values != null) {
            values.forEach((key, value) -> putOption(prefix + key, value));
        }
    }

    private void putOption(String key, Object value) {
        options.compute(key, (k, oldValue) -> value == null ? null : value.toString());
    }
}
