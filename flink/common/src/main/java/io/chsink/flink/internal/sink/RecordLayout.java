package io.chsink.flink.internal.sink;

import java.io.Serializable;

/** The columns, and for RowBinary the types, of the positional records for one table. */
final class RecordLayout implements Serializable {
    private static final long serialVersionUID = 1L;

    /** The result of chsink_stream_get_layout. */
    final String text;

    /** The id of the sink that last used it. Each submission of a job has a new one. */
    final String deploymentId;

    RecordLayout(String text, String deploymentId) {
        this.text = text;
        this.deploymentId = deploymentId;
    }
}
