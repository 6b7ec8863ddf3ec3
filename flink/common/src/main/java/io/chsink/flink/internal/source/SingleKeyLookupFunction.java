package io.chsink.flink.internal.source;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;

/** The synchronous lookup: one query for each key, on the task's thread. */
@Internal
public final class SingleKeyLookupFunction extends LookupFunction {
    private static final long serialVersionUID = 1L;

    private final ReadSpec spec;
    private final int[] keyFieldIndexes;
    private transient LookupClient client;

    public SingleKeyLookupFunction(ReadSpec spec, int[] keyFieldIndexes) {
        this.spec = spec;
        this.keyFieldIndexes = keyFieldIndexes;
    }

    @Override
    public void open(FunctionContext context) throws IOException {
        client = new LookupClient(spec, keyFieldIndexes);
    }

    @Override
    public Collection<RowData> lookup(RowData key) throws IOException {
        return client.lookUpKeys(List.of(key)).get(0);
    }

    @Override
    public void close() throws IOException {
        if (client != null) {
            client.close();
        }
    }
}
