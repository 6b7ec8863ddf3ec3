package io.chsink.bench.job;

import io.chsink.bench.data.RowAdapter;
import io.chsink.bench.plan.Case;
import org.apache.flink.api.connector.sink2.Sink;

/**
 * The sink that chsink is compared with. bench/run compiles one implementation from bench/peers.
 */
public interface PeerConnector {
    String getName();

    Sink<String> createRawSink(Case benchmarkCase, String url, String table);

    <T> Sink<T> createTypedSink(
            Case benchmarkCase, String url, String table, RowAdapter<T> adapter);

    static PeerConnector load() {
        try {
            return (PeerConnector)
                    Class.forName(System.getProperty("bench.peer")).getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(
                    "Cannot load the class in the property bench.peer. Start the benchmark with bench/run.",
                    e);
        }
    }
}
