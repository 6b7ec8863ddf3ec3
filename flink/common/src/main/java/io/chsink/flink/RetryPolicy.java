package io.chsink.flink;

import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;

/** How often a failed insert is retried: {@code sink.max-retries} times, or indefinitely. */
@PublicEvolving
public final class RetryPolicy implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final int FOREVER = -1;

    private final int retryCount;

    private RetryPolicy(int retryCount) {
        this.retryCount = retryCount;
    }

    /** Returns a policy that retries indefinitely. */
    public static RetryPolicy forever() {
        return new RetryPolicy(FOREVER);
    }

    /** Returns a policy that retries {@code retryCount} times, which must not be negative. */
    public static RetryPolicy limited(int retryCount) {
        checkArgument(retryCount >= 0, "retryCount must not be negative, but is %s.", retryCount);
        return new RetryPolicy(retryCount);
    }

    /** Returns whether the policy has no limit. */
    public boolean isForever() {
        return retryCount == FOREVER;
    }

    /**
     * Returns the limit.
     *
     * @throws IllegalStateException if the policy has none
     */
    public int getValue() {
        checkState(!isForever(), "This policy has no limit.");
        return retryCount;
    }

    /** Returns the limit, or {@code defaultValue} if the policy has none. */
    public int getValueOrDefault(int defaultValue) {
        return isForever() ? defaultValue : retryCount;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof RetryPolicy && ((RetryPolicy) other).retryCount == retryCount;
    }

    @Override
    public int hashCode() {
        return retryCount;
    }

    @Override
    public String toString() {
        return isForever() ? "RetryPolicy.forever()" : "RetryPolicy.limited(" + retryCount + ")";
    }
}
