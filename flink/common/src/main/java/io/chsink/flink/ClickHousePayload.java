package io.chsink.flink;

import org.apache.flink.annotation.PublicEvolving;

/**
 * The output type of {@link ClickHouseConvertor}, for jobs that declare it. There are no instances:
 * the sink encodes records directly into columns.
 */
@PublicEvolving
public final class ClickHousePayload {
    private ClickHousePayload() {}
}
