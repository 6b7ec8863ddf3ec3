package io.chsink.flink.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.engine.SinkException;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** The overwrite functions of chsink.h, which documents them. */
@Internal
public final class Overwrites {
    private Overwrites() {}

    /** Returns the name of the staging table that the engine's streams write to. */
    public static String begin(Engine engine, String jobId) throws IOException {
        byte[][] arguments = {jobId.getBytes(UTF_8)};
        return new String(
                engine.callWithHandle((handle, host) -> beginOverwrite(handle, host, arguments)),
                UTF_8);
    }

    public static void commit(Engine engine, List<String> stagingTables) throws IOException {
        callWithTables(engine, stagingTables, true);
    }

    public static void dropStagingTables(Engine engine, List<String> stagingTables)
            throws IOException {
        callWithTables(engine, stagingTables, false);
    }

    private static void callWithTables(Engine engine, List<String> tables, boolean isCommit)
            throws IOException {
        byte[][] names = tables.stream().map(name -> name.getBytes(UTF_8)).toArray(byte[][]::new);
        engine.callWithHandle(
                (handle, host) -> {
                    commitOrDrop(handle, host, names, isCommit);
                    return null;
                });
    }

    private static native byte[] beginOverwrite(long handle, Host host, byte[][] jobId)
            throws SinkException;

    private static native void commitOrDrop(
            long handle, Host host, byte[][] tables, boolean isCommit) throws SinkException;
}
