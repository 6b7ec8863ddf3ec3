package io.chsink.flink.internal.vector;

/** An unparsed JSON number. The engine parses it for its column's type. */
public final class JsonNumber extends Number {
    private static final long serialVersionUID = 1L;

    /** Any number of this many digits fits a long. */
    private static final int MAX_LONG_DIGITS = 18;

    private final String text;

    private JsonNumber(String text) {
        this.text = text;
    }

    /** Returns a Long for a short integer, and otherwise a JsonNumber. */
    public static Number parse(String text) {
        int start = text.startsWith("-") ? 1 : 0;
        if (text.length() == start || text.length() - start > MAX_LONG_DIGITS) {
            return new JsonNumber(text);
        }
        long magnitude = 0;
        for (int i = start; i < text.length(); i++) {
            int digit = text.charAt(i) - '0';
            if (digit < 0 || digit > 9) {
                return new JsonNumber(text);
            }
            magnitude = 10 * magnitude + digit;
        }
        return start == 0 ? magnitude : -magnitude;
    }

    @Override
    public int intValue() {
        return (int) doubleValue();
    }

    @Override
    public long longValue() {
        return (long) doubleValue();
    }

    @Override
    public float floatValue() {
        return (float) doubleValue();
    }

    @Override
    public double doubleValue() {
        return Double.parseDouble(text);
    }

    @Override
    public String toString() {
        return text;
    }
}
