package org.example.library;

/** Classes outside the root package of the tests, which represent a third-party library. */
public final class LibraryClasses {
    private LibraryClasses() {}

    /** All of its state is public. */
    public static class Money {
        public String currency = "EUR";
        private final long minor_units = 250;

        public long getMinorUnits() {
            return minor_units;
        }
    }

    /** Its field is an implementation detail. */
    public static class Bitmap {
        private final long[] words = {5};

        @Override
        public String toString() {
            return "bits " + Long.toBinaryString(words[0]);
        }
    }

    /** Nests a class with private fields from its own package. */
    public static final class Segment {
        final Bitmap members = new Bitmap();
    }
}
