package io.chsink.bench.data;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;

/** Generates the source of each workload's {@link RowAdapter} and POJO, with up to 1,000 fields. */
public final class RowAdapterGenerator {
    /** HotSpot does not compile methods with more than 8,000 bytes of bytecode. */
    private static final int COLUMNS_PER_METHOD = 100;

    private RowAdapterGenerator() {}

    public static void main(String[] args) throws IOException {
        Path directory = Files.createDirectories(Path.of(args[0]));
        for (Workload workload : Workload.values()) {
            if (!workload.hasLibraryRecords()) {
                Files.writeString(directory.resolve(workload + ".java"), generateSource(workload));
            }
        }
    }

    private static String generateSource(Workload workload) {
        List<Column> columns = workload.columns;
        StringBuilder fields = new StringBuilder();
        for (Column column : columns) {
            fields.append("    public %s %s;\n".formatted(column.type().javaType(), column.name()));
        }
        String methods =
                generateMethod(
                                columns,
                                "setFields",
                                "Pojo row, Object[] values",
                                (i, column) ->
                                        "row.%s = (%s) values[%d]"
                                                .formatted(
                                                        column.name(),
                                                        column.type().getBoxedJavaType(),
                                                        i))
                        + generateMethod(
                                columns,
                                "instrument",
                                "DataWriter out, Pojo row",
                                (i, column) ->
                                        "out.write%s(\"%s\", row.%2$s)"
                                                .formatted(
                                                        column.type().writerMethod(),
                                                        column.name()))
                        + generateMethod(
                                columns,
                                "toMap",
                                "Pojo row, Map<String,Object> map",
                                (i, column) ->
                                        "map.put(\"%s\", %s)"
                                                .formatted(
                                                        column.name(), getPeerExpression(column)))
                        + generateMethod(
                                columns,
                                "toArray",
                                "Pojo row, Object[] values",
                                (i, column) ->
                                        "values[%d] = %s".formatted(i, getPeerExpression(column)));
        String checksumExpression =
                columns.stream()
                        .map(column -> "toBits(row." + column.name() + ")")
                        .collect(joining(" + "));
        return """
                package generated;

                import io.chsink.flink.DataWriter;
                import java.util.Map;

                @SuppressWarnings({"unchecked", "serial"})
                public class %1$s extends io.chsink.bench.data.RowAdapter<%1$s.Pojo> {
                  public static class Pojo {
                %2$s  }
                  public Class<Pojo> getRowClass() { return Pojo.class; }
                  public Pojo createRow(Object[] values) { Pojo row = new Pojo(); setFields(row, values); return row; }
                  public long computeChecksum(Pojo row) { return %4$s; }
                %3$s}
                """
                .formatted(workload, fields, methods, checksumExpression);
    }

    private static String generateMethod(
            List<Column> columns,
            String name,
            String parameters,
            BiFunction<Integer, Column, String> generateStatement) {
        String arguments = parameters.replaceAll("[A-Z]\\S* ", "");
        StringBuilder code =
                new StringBuilder("  public void %s(%s) {\n".formatted(name, parameters));
        for (int i = 0; i < columns.size(); i++) {
            if (i > 0 && i % COLUMNS_PER_METHOD == 0) {
                code.append(
                        "    %s%d(%s);\n  }\n  void %1$s%2$d(%4$s) {\n"
                                .formatted(name, i, arguments, parameters));
            }
            code.append("    ").append(generateStatement.apply(i, columns.get(i))).append(";\n");
        }
        return code.append("  }\n").toString();
    }

    /** Converts Instant and Flink's tuples, which the peers do not accept. */
    private static String getPeerExpression(Column column) {
        String expression =
                switch (column.type().writerMethod()) {
                    case "DateTime", "DateTime64" -> "row.%s.atZone(java.time.ZoneOffset.UTC)";
                    case "Tuple" -> "java.util.List.of(row.%1$s.f0, row.%1$s.f1)";
                    default -> "row.%s";
                };
        return expression.formatted(column.name());
    }
}
