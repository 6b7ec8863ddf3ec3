package io.chsink.flink.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Field;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.spi.LocationAwareLogger;

/** Collects what the sink logs during a test, at INFO and above. Use it with @RegisterExtension. */
public final class LogCapture implements BeforeEachCallback, AfterEachCallback {
    private static final String LOGGER_NAME = "io.chsink.flink.engine.Engine";

    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private PrintStream originalError;
    private int originalLevel;

    @Override
    public void beforeEach(ExtensionContext context) throws ReflectiveOperationException {
        originalLevel = replaceLevel(LocationAwareLogger.INFO_INT);
        originalError = System.err;
        System.setErr(new PrintStream(output, true, UTF_8));
    }

    @Override
    public void afterEach(ExtensionContext context) throws ReflectiveOperationException {
        replaceLevel(originalLevel);
        System.setErr(originalError);
    }

    /** {@code level} is INFO or WARN. */
    public List<String> getMessages(String level) {
        String prefix = " " + level + " " + LOGGER_NAME + " - ";
        return output.toString(UTF_8)
                .lines()
                .filter(line -> line.contains(prefix))
                .map(line -> line.substring(line.indexOf(prefix) + prefix.length()))
                .collect(Collectors.toList());
    }

    /** slf4j-simple has no API for this. */
    private static int replaceLevel(int level) throws ReflectiveOperationException {
        Logger logger = LoggerFactory.getLogger(LOGGER_NAME);
        Field field = logger.getClass().getDeclaredField("currentLogLevel");
        field.setAccessible(true);
        int previous = field.getInt(logger);
        field.setInt(logger, level);
        return previous;
    }
}
