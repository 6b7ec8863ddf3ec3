package io.chsink.flink;

import java.util.Objects;
import org.apache.flink.annotation.PublicEvolving;

/** The version of the connector. */
@PublicEvolving
public final class ClickHouseSinkVersion {
    private ClickHouseSinkVersion() {}

    /** Returns the version in the jar's manifest, or "unknown" if repackaging has removed it. */
    public static String getVersion() {
        return Objects.requireNonNullElse(
                ClickHouseSinkVersion.class.getPackage().getImplementationVersion(), "unknown");
    }
}
