package io.chsink.flink.internal.memory;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.apache.flink.core.memory.MemoryUtils.UNSAFE;

import io.chsink.flink.internal.jni.Engine;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.util.List;
import org.slf4j.LoggerFactory;

/**
 * Reads private fields of String and BigDecimal, whose public methods copy or allocate.
 *
 * <p>The JDK may change these fields in any release, so class initialization compares them with the
 * public API on sample values. If that self-test fails, the getters return their "unavailable"
 * result for every value, and callers use the public API.
 */
public final class JdkInternals {
    /** The result of {@link #getCompactUnscaledValue} if it is unavailable. */
    public static final long NOT_COMPACT = Long.MIN_VALUE;

    private static final long NO_OFFSET = -1;
    private static final byte LATIN1_CODER = 0;

    private static final long VALUE_OFFSET = findFieldOffset(String.class, "value", byte[].class);
    private static final long CODER_OFFSET = findFieldOffset(String.class, "coder", byte.class);
    private static final long COMPACT_OFFSET =
            findFieldOffset(BigDecimal.class, "intCompact", long.class);

    private static final boolean CAN_READ_STRING =
            logIfFailed(String.class, testStringLayout(VALUE_OFFSET, CODER_OFFSET));
    private static final boolean CAN_READ_DECIMAL =
            logIfFailed(BigDecimal.class, testDecimalLayout(COMPACT_OFFSET));

    private JdkInternals() {}

    /**
     * Returns the internal array of {@code text}, which must not be modified. Returns null if it is
     * not stored as Latin-1, or is unavailable.
     */
    public static byte[] getLatin1Bytes(String text) {
        return CAN_READ_STRING ? readLatin1Bytes(text, VALUE_OFFSET, CODER_OFFSET) : null;
    }

    /** Returns {@link #NOT_COMPACT} if the unscaled value exceeds a long, or is unavailable. */
    public static long getCompactUnscaledValue(BigDecimal value) {
        return CAN_READ_DECIMAL ? UNSAFE.getLong(value, COMPACT_OFFSET) : NOT_COMPACT;
    }

    private static byte[] readLatin1Bytes(String text, long valueOffset, long coderOffset) {
        return UNSAFE.getByte(text, coderOffset) == LATIN1_CODER
                ? (byte[]) UNSAFE.getObject(text, valueOffset)
                : null;
    }

    /** Returns NO_OFFSET unless {@code owner} has an instance field of that name and type. */
    static long findFieldOffset(Class<?> owner, String name, Class<?> expectedType) {
        try {
            Field field = owner.getDeclaredField(name);
            return field.getType() == expectedType ? UNSAFE.objectFieldOffset(field) : NO_OFFSET;
        } catch (NoSuchFieldException | RuntimeException e) {
            return NO_OFFSET;
        }
    }

    /** Whether every sample that these offsets report as Latin-1 has exactly its characters. */
    static boolean testStringLayout(long valueOffset, long coderOffset) {
        if (valueOffset == NO_OFFSET || coderOffset == NO_OFFSET) {
            return false;
        }
        // Substrings detect an implementation that shares the array of the original string.
        String text = "ASCII \u0080\u00ff \u0100\u4e16";
        for (String sample : List.of("", text.substring(1, 5), text.substring(0, 8), text)) {
            byte[] bytes = readLatin1Bytes(sample, valueOffset, coderOffset);
            if (bytes != null && !new String(bytes, ISO_8859_1).equals(sample)) {
                return false;
            }
        }
        return true;
    }

    /** Whether each sample has its unscaled value, or else NOT_COMPACT, at this offset. */
    static boolean testDecimalLayout(long compactOffset) {
        if (compactOffset == NO_OFFSET) {
            return false;
        }
        for (String text :
                List.of(
                        "0",
                        "-1.25",
                        "12E+3",
                        "9223372036854775807",
                        "-922337203685477580.9",
                        "123456789012345678901234567890")) {
            BigDecimal sample = new BigDecimal(text);
            long unscaled = UNSAFE.getLong(sample, compactOffset);
            if (unscaled != NOT_COMPACT
                    && !BigDecimal.valueOf(unscaled, sample.scale()).equals(sample)) {
                return false;
            }
        }
        return true;
    }

    private static boolean logIfFailed(Class<?> type, boolean hasPassed) {
        if (!hasPassed) {
            LoggerFactory.getLogger(Engine.LOGGER_NAME)
                    .warn(
                            "The private fields of {} in Java {} do not have the expected layout. chsink reads these values through the public API, which is slower.",
                            type.getName(),
                            Runtime.version());
        }
        return hasPassed;
    }
}
