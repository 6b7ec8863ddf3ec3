package io.chsink.bench.plan;

import io.chsink.bench.data.Workload;
import java.io.Serializable;
import java.util.Locale;

/** A benchmark case. Its duration is {@code durationFactor} times the value of --seconds. */
public record Case(Workload workload, Variant variant, Engine engine, double durationFactor)
        implements Serializable {
    public enum Engine {
        NULL,
        MERGETREE
    }

    Case scaleDuration(double factor) {
        return new Case(workload, variant, engine, durationFactor * factor);
    }

    /** Whether the case is in the set `shapes`, whose many cases share JVMs and run once. */
    public boolean isShape() {
        return workload.compareTo(Workload.TYPES) >= 0;
    }

    /** Whether the case is only the reference that shows if memory grows with duration. */
    public boolean isShortRun() {
        return !isShape() && durationFactor < 1;
    }

    @Override
    public String toString() {
        String name = workload + "/" + variant + "/" + engine + (isShortRun() ? "/short" : "");
        return name.toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
