package io.chsink.flink.internal.vector;

/** Selects the encoders of values whose type is not declared. */
public interface EncoderResolver {
    /**
     * Adds {@code value} to {@code union} if its class alone does not determine its encoder, as for
     * a wrapper, a Row or a record that carries a schema. Otherwise returns false and adds nothing.
     */
    boolean tryPutByValue(UnionVector union, Object value);

    /** Returns the encoder of a class whose instances {@link #tryPutByValue} does not add. */
    Encoder getClassEncoder(Class<?> type);
}
