package io.chsink.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The outermost level of the type in a {@link ClickHouseColumn}, without wrappers such as Nullable.
 * It does not validate: the engine parses and checks the table's own type.
 */
final class DeclaredType {
    private static final Set<String> WRAPPERS =
            Set.of("Nullable", "LowCardinality", "SimpleAggregateFunction");
    private static final String QUOTED =
            "'(?:[^'\\\\]|\\\\.)*+'|`(?:[^`\\\\]|\\\\.)*+`|\"(?:[^\"\\\\]|\\\\.)*+\"";

    /** An optional tuple element name, the type's name and the optional argument list. */
    private static final Pattern TYPE =
            Pattern.compile(
                    "\\s*(?:(?:" + QUOTED + ")\\s*|[^\\s(]+\\s+)?(\\w+)\\s*(?:\\((.*)\\))?\\s*",
                    Pattern.DOTALL);

    private static final Pattern DELIMITER = Pattern.compile(QUOTED + "|[(),]");

    /** Empty if the text is malformed. */
    final String name;

    final List<String> arguments;

    private DeclaredType(String name, List<String> arguments) {
        this.name = name;
        this.arguments = arguments;
    }

    static DeclaredType parse(String text) {
        Matcher type = TYPE.matcher(text);
        if (!type.matches()) {
            return new DeclaredType("", List.of());
        }
        List<String> arguments = type.group(2) == null ? List.of() : splitArguments(type.group(2));
        return WRAPPERS.contains(type.group(1)) && !arguments.isEmpty()
                ? parse(arguments.get(arguments.size() - 1))
                : new DeclaredType(type.group(1), arguments);
    }

    boolean isDateTime() {
        return name.startsWith("DateTime");
    }

    /** For a DateTime or DateTime64: its time zone argument, or "UTC" if it has none. */
    String getTimeZoneName() {
        String last = arguments.isEmpty() ? "" : arguments.get(arguments.size() - 1);
        return last.matches("\\d*") ? "UTC" : last.replace("'", "");
    }

    private static List<String> splitArguments(String text) {
        List<String> arguments = new ArrayList<>();
        int start = 0;
        int depth = 0;
        for (Matcher delimiter = DELIMITER.matcher(text); delimiter.find(); ) {
            char symbol = text.charAt(delimiter.start());
            if (symbol == '(') {
                depth++;
            } else if (symbol == ')') {
                depth--;
            } else if (symbol == ',' && depth == 0) {
                arguments.add(text.substring(start, delimiter.start()).trim());
                start = delimiter.end();
            }
        }
        arguments.add(text.substring(start).trim());
        return arguments;
    }
}
