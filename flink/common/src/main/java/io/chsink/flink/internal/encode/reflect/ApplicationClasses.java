package io.chsink.flink.internal.encode.reflect;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.io.Serializable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.api.java.tuple.Tuple0;

/**
 * Decides which classes may be read field by field: the application's own, and any other whose
 * state is all public. The private fields of a library's class are its internals, not its value.
 *
 * <p>The application is identified by package names. Jars cannot tell, since a job's jar usually
 * bundles its libraries, and the result has to be the same in an IDE and on a cluster.
 */
public final class ApplicationClasses implements Serializable {
    private static final long serialVersionUID = 1L;

    /** A record class in one of these packages does not make it an application package. */
    private static final Pattern LIBRARY_CLASS =
            Pattern.compile(
                    "(scala|kotlin|javax|jakarta|org\\.(apache|bson|codehaus|joda|json)"
                            + "|com\\.(fasterxml|google)|io\\.(netty|vavr))\\..*");

    /** Prefixes that unrelated projects share; the next package segment names the project. */
    private static final Pattern SHARED_ROOT =
            Pattern.compile("(com|io)\\.git(hub|lab)|org\\.apache(\\.flink)?|com\\.google");

    private final HashSet<String> rootPackages = new HashSet<>();

    private ApplicationClasses() {}

    /** Call this on the thread that builds the job. */
    public static ApplicationClasses detect(Class<?> recordClass) {
        ApplicationClasses classes = new ApplicationClasses();
        classes.rootPackages.add("");
        if (!Property.isJdkClass(recordClass)
                && !LIBRARY_CLASS.matcher(recordClass.getName()).matches()) {
            classes.rootPackages.add(getRootPackage(recordClass.getName()));
        }
        // Launchers call the job reflectively, so its frames end at the first JDK, Scala or Kotlin
        // frame.
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (frame.getClassName().matches("(java|jdk|sun|scala|kotlin)\\..*")) {
                break;
            }
            classes.rootPackages.add(getRootPackage(frame.getClassName()));
        }
        return classes;
    }

    /** Returns com.acme for com.acme.orders.Order, and an empty string for the default package. */
    private static String getRootPackage(String className) {
        List<String> segments = Arrays.asList(className.split("\\."));
        String root = "";
        for (int count = 1; count < segments.size(); count++) {
            root = String.join(".", segments.subList(0, count));
            if (count >= 2 && !SHARED_ROOT.matcher(root).matches()) {
                break;
            }
        }
        return root;
    }

    /**
     * Throws UnsupportedValueException if {@code properties}, the fields of {@code type}, are a
     * library's internals.
     */
    public void checkReadable(Class<?> type, List<Property> properties) {
        // Thrift generates its classes into the application's packages, with private presence bits.
        if (Reflection.findAncestor(type, ancestor -> ancestor.getName().endsWith(".thrift.TBase"))
                != null) {
            throw createError(type, "Thrift is not supported");
        }
        // Any other class without properties may hold its state in transient fields. Subclasses of
        // an abstract class are checked when a value of theirs is written.
        boolean mayBeEmpty = Modifier.isAbstract(type.getModifiers()) || type == Tuple0.class;
        if (properties.isEmpty() && !mayBeEmpty && !contains(type)) {
            throw createError(type, "it is not a class of the job, and has no public fields");
        }
        for (Property property : properties) {
            if (!contains(property.owner) && !isPublic(property, type)) {
                throw createError(
                        type,
                        (property.owner == type
                                        ? "it"
                                        : "its superclass " + property.owner.getName())
                                + " is not a class of the job, and its field "
                                + property.name
                                + " is neither public nor has a getter");
            }
        }
    }

    private boolean contains(Class<?> type) {
        return rootPackages.contains(getRootPackage(type.getName()));
    }

    /** Accepts the getter names of Flink's POJOs, which ignore case and underscores. */
    private static boolean isPublic(Property property, Class<?> type) {
        if (property.isPublic) {
            return true;
        }
        String name = property.name.replace("_", "");
        for (Method method : type.getMethods()) {
            String getter = method.getName().replace("_", "");
            if (method.getParameterCount() == 0
                    && method.getReturnType() != void.class
                    && (getter.equalsIgnoreCase(name)
                            || getter.equalsIgnoreCase("get" + name)
                            || getter.equalsIgnoreCase("is" + name))) {
                return true;
            }
        }
        return false;
    }

    private static UnsupportedValueException createError(Class<?> type, String reason) {
        return new UnsupportedValueException(
                type.getTypeName()
                        + " cannot be written; "
                        + reason
                        + ". Convert it to a supported type, in a map function or a POJOConvertor;"
                        + " or, if the class is yours, give each field a public getter");
    }
}
