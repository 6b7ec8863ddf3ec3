package io.chsink.flink.testing;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.AsyncDataStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.async.AsyncFunction;
import org.apache.flink.streaming.api.functions.async.ResultFuture;

/**
 * Delays each multiple of 1,000 until a checkpoint barrier has passed. A row then reaches the sink
 * between the checkpoint and its completion, as in a job under load.
 */
public final class BarrierDelayFunction
        implements AsyncFunction<Long, Long>, MapFunction<Long, Long>, CheckpointedFunction {
    private static final long serialVersionUID = 1L;
    private static final Queue<Runnable> DELAYED_COMPLETIONS = new ConcurrentLinkedQueue<>();

    public static DataStream<Long> applyTo(DataStream<Long> numbers) {
        DELAYED_COMPLETIONS.clear();
        return AsyncDataStream.unorderedWait(numbers, new BarrierDelayFunction(), 1, TimeUnit.HOURS)
                .uid("barrier-delay")
                .map(new BarrierDelayFunction());
    }

    @Override
    public void asyncInvoke(Long n, ResultFuture<Long> result) {
        if (n % 1000 == 0) {
            DELAYED_COMPLETIONS.add(() -> result.complete(List.of(n)));
        } else {
            result.complete(List.of(n));
        }
    }

    @Override
    public Long map(Long n) {
        return n;
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) {
        for (Runnable completion; (completion = DELAYED_COMPLETIONS.poll()) != null; ) {
            completion.run();
        }
    }

    @Override
    public void initializeState(FunctionInitializationContext context) {}
}
