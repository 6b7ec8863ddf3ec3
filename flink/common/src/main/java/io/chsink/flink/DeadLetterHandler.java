package io.chsink.flink;

import io.chsink.flink.engine.DeadLetter;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.util.function.ThrowingConsumer;

/** Receives the rows that cannot be stored. It runs on the task thread. */
@FunctionalInterface
@PublicEvolving
public interface DeadLetterHandler
        extends ThrowingConsumer<List<DeadLetter>, Exception>, Serializable {

    /**
     * Handles dead letters. They count as handled when this returns, so make them durable first. A
     * dead letter may be delivered again after a restart.
     *
     * @throws Exception to fail the job
     */
    @Override
    void accept(List<DeadLetter> deadLetters) throws Exception;
}
