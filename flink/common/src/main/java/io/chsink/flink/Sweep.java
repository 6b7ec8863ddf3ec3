package io.chsink.flink;

import io.chsink.flink.internal.jni.Engine;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.PublicEvolving;

/**
 * {@code chsink sweep} for a staging directory on any of Flink's file systems. Start it with {@code
 * flink run -c io.chsink.flink.Sweep}, which loads their plugins and credentials. It submits no
 * job.
 */
@PublicEvolving
public final class Sweep {
    private static final String USAGE =
            "Usage: DIRECTORY --older-than AGE [--include-progress] [--delete]";

    private Sweep() {}

    /** Prints the path of each file that is found, and removes it under {@code --delete}. */
    public static void main(String[] args) throws IOException {
        List<String> arguments = new ArrayList<>(List.of(args));
        boolean shouldDelete = arguments.remove("--delete");
        boolean includesProgress = arguments.remove("--include-progress");
        int ageIndex = arguments.indexOf("--older-than") + 1;
        if (arguments.size() != 3 || ageIndex == 0 || ageIndex == 3) {
            throw new IllegalArgumentException(USAGE);
        }
        String directory = arguments.get(ageIndex == 1 ? 2 : 0);
        List<String> paths =
                Engine.sweep(directory, arguments.get(ageIndex), includesProgress, shouldDelete);
        paths.forEach(System.out::println);
        System.err.println(
                shouldDelete
                        ? "Files deleted: " + paths.size()
                        : "Files found: " + paths.size() + ". --delete removes them.");
    }
}
