package io.chsink.flink.internal.sink;

import org.apache.flink.core.io.SimpleVersionedSerializer;

/** The identity serializer: the engine's committables already have a version and a checksum. */
final class CommittableSerializer implements SimpleVersionedSerializer<byte[]> {
    @Override
    public int getVersion() {
        return 1;
    }

    @Override
    public byte[] serialize(byte[] committable) {
        return committable;
    }

    @Override
    public byte[] deserialize(int version, byte[] serialized) {
        return serialized;
    }
}
