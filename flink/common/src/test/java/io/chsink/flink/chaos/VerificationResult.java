package io.chsink.flink.chaos;

/** How one job's table differs from the expected rows. */
final class VerificationResult {
    private static final String ROW_FORMAT = "%-14s %9s %6s %8s %16s %15s  %s";

    static final String HEADER =
            String.format(
                    ROW_FORMAT,
                    "guarantee",
                    "rows",
                    "lost",
                    "surplus",
                    "allowed surplus",
                    "resent inserts",
                    "");

    private final String guarantee;
    private final long expectedCount;
    private final long lostCount;

    /** Duplicates, or rows that a changelog should have deleted. */
    private final long surplusCount;

    /** The part of the surplus that docs/exactly-once.md allows. */
    private final long allowedSurplusCount;

    private final int resentInsertCount;

    VerificationResult(
            String guarantee,
            long expectedCount,
            long lostCount,
            long surplusCount,
            long allowedSurplusCount,
            int resentInsertCount) {
        this.guarantee = guarantee;
        this.expectedCount = expectedCount;
        this.lostCount = lostCount;
        this.surplusCount = surplusCount;
        this.allowedSurplusCount = allowedSurplusCount;
        this.resentInsertCount = resentInsertCount;
    }

    boolean isCorrect() {
        return expectedCount > 0 && lostCount == 0 && surplusCount == allowedSurplusCount;
    }

    @Override
    public String toString() {
        return String.format(
                ROW_FORMAT,
                guarantee,
                expectedCount,
                lostCount,
                surplusCount,
                allowedSurplusCount,
                resentInsertCount,
                isCorrect() ? "ok" : "FAILED");
    }
}
