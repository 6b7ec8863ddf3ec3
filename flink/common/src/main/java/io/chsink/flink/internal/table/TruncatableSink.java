package io.chsink.flink.internal.table;

import io.chsink.flink.internal.jni.Ddl;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.sink.DynamicTableSink;

/**
 * Adds Flink's SupportsTruncate to a sink. That takes a proxy, because the jar for Flink 1.x also
 * runs on 1.17, which lacks the interface.
 */
@Internal
public final class TruncatableSink {
    private static final String INTERFACE_NAME =
            "org.apache.flink.table.connector.sink.abilities.SupportsTruncate";

    private TruncatableSink() {}

    /** Returns {@code sink} itself on Flink 1.17. */
    public static DynamicTableSink wrap(
            DynamicTableSink sink,
            Map<String, String> catalogOptions,
            Map<String, String> withOptions) {
        ClassLoader loader = sink.getClass().getClassLoader();
        List<Class<?>> interfaces = new ArrayList<>(List.of(sink.getClass().getInterfaces()));
        try {
            interfaces.add(Class.forName(INTERFACE_NAME, false, loader));
        } catch (ClassNotFoundException e) {
            return sink;
        }
        return (DynamicTableSink)
                Proxy.newProxyInstance(
                        loader,
                        interfaces.toArray(new Class<?>[0]),
                        (proxy, method, arguments) -> {
                            if (method.getDeclaringClass().getName().equals(INTERFACE_NAME)) {
                                new TableDdl(SqlOptions.ofTable(catalogOptions, withOptions), false)
                                        .run(Ddl.TRUNCATE_TABLE);
                                return null;
                            }
                            if (method.getName().equals("equals")) {
                                return proxy == arguments[0];
                            }
                            try {
                                return method.invoke(sink, arguments);
                            } catch (InvocationTargetException e) {
                                throw e.getCause();
                            }
                        });
    }
}
