package io.chsink.flink.internal.source;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;

/**
 * The asynchronous lookup: one thread gathers the waiting keys into one query at a time. A key
 * costs the server a whole granule, so one large query is cheaper than several concurrent ones. The
 * engine applies lookup.batch-size.
 */
@Internal
public final class BatchingLookupFunction extends AsyncLookupFunction {
    private static final long serialVersionUID = 1L;

    /** The keys are sent once none has arrived for this time. */
    private static final long IDLE_MILLIS = 1;

    private static final long MAX_GATHER_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final class Request {
        final RowData key;
        final CompletableFuture<Collection<RowData>> result = new CompletableFuture<>();

        Request(RowData key) {
            this.key = key;
        }
    }

    private final ReadSpec spec;
    private final int[] keyFieldIndexes;

    /** Flink bounds it, by table.exec.async-lookup.buffer-capacity. */
    private transient BlockingQueue<Request> requests;

    private transient LookupClient client;
    private transient WorkerThread thread;

    public BatchingLookupFunction(ReadSpec spec, int[] keyFieldIndexes) {
        this.spec = spec;
        this.keyFieldIndexes = keyFieldIndexes;
    }

    @Override
    public void open(FunctionContext context) throws IOException {
        client = new LookupClient(spec, keyFieldIndexes);
        requests = new LinkedBlockingQueue<>();
        thread = new WorkerThread("chsink lookup", this::serveRequests);
    }

    /** Flink's generated code copies the key's fields for each call. */
    @Override
    public CompletableFuture<Collection<RowData>> asyncLookup(RowData key) {
        Request request = new Request(key);
        requests.add(request);
        return request.result;
    }

    private void serveRequests() throws InterruptedException {
        long queryNanos = MAX_GATHER_NANOS;
        while (true) {
            List<Request> batch = gatherRequests(Math.min(queryNanos, MAX_GATHER_NANOS));
            long startNanos = System.nanoTime();
            try {
                completeRequests(batch);
            } catch (IOException | RuntimeException | Error e) {
                if (Thread.interrupted()) {
                    return;
                }
                batch.forEach(request -> request.result.completeExceptionally(e));
            }
            queryNanos = System.nanoTime() - startNanos;
        }
    }

    /**
     * Waits while keys keep arriving, for at most {@code timeoutNanos}. Flink refills its buffer
     * only as it emits the previous results, so an immediate query would hold only a part of it.
     */
    private List<Request> gatherRequests(long timeoutNanos) throws InterruptedException {
        List<Request> batch = new ArrayList<>(List.of(requests.take()));
        long startNanos = System.nanoTime();
        requests.drainTo(batch);
        while (System.nanoTime() - startNanos < timeoutNanos) {
            Thread.sleep(IDLE_MILLIS);
            if (requests.drainTo(batch) == 0) {
                break;
            }
        }
        return batch;
    }

    private void completeRequests(List<Request> batch) throws IOException {
        Map<RowData, Integer> keyIndexes = new LinkedHashMap<>();
        batch.forEach(request -> keyIndexes.putIfAbsent(request.key, keyIndexes.size()));
        List<List<RowData>> results = client.lookUpKeys(keyIndexes.keySet());
        batch.forEach(request -> request.result.complete(results.get(keyIndexes.get(request.key))));
    }

    @Override
    public void close() throws IOException {
        if (thread != null) {
            thread.stop();
        }
        if (client != null) {
            client.close();
        }
    }
}
