package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.encode.reflect.ApplicationClasses;
import io.chsink.flink.internal.encode.reflect.Wrappers;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ArrowExport;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.Fields;
import io.chsink.flink.internal.vector.StructVector;
import io.chsink.flink.internal.vector.Vector;
import io.chsink.flink.internal.vector.VectorContext;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.RowTypeInfo;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * The only implementation of {@link Mapping}. No signature here may name a class of Flink's table
 * modules: serialization loads every class in a signature, and DataStream jobs may run without
 * those modules.
 */
@SuppressWarnings("serial") // javac restricts serializable lambdas in packages named "internal"
final class RecordMapping<T> implements Mapping<T> {
    private static final long serialVersionUID = 1L;

    /**
     * A serializable description of the records. Encoders hold method handles, so they are
     * recreated from it after deserialization.
     */
    interface RecordType extends Serializable {
        Encoder createEncoder(EncoderRegistry registry);

        default ArrowExport.Node describeFields(ArrowExport exporter, EncoderRegistry registry) {
            return createEncoder(registry).describe(exporter, new VectorContext(registry));
        }

        /** Returns {@code record} in a form that can be described in a dead letter. */
        default Object toJavaValue(Object record) {
            return record;
        }

        default Function<Object, Object[]> newKeyReader(KeyFields key) {
            return KeyReaders.forRecords(key, null);
        }
    }

    /** A Row's field names may be only in its type information. */
    private static final class TypeInformationRecordType implements RecordType {
        private static final long serialVersionUID = 1L;

        private final TypeInformation<?> typeInfo;

        TypeInformationRecordType(TypeInformation<?> typeInfo) {
            this.typeInfo = typeInfo;
        }

        @Override
        public Encoder createEncoder(EncoderRegistry registry) {
            return registry.getRecordEncoder(typeInfo);
        }

        @Override
        public Function<Object, Object[]> newKeyReader(KeyFields key) {
            String[] names =
                    typeInfo instanceof RowTypeInfo
                            ? ((RowTypeInfo) typeInfo).getFieldNames()
                            : null;
            boolean hasNames =
                    names != null && !StructEncoders.areDefaultNames(Arrays.asList(names));
            return KeyReaders.forRecords(key, hasNames ? names : null);
        }
    }

    private final Kind kind;
    private final RecordType recordType;
    private final Fields.WriterFactory<T> writerFactory;
    private final RowKindExtractor<? super T> rowKindExtractor;
    private final ApplicationClasses applicationClasses;

    // Guarded by this. Shared by all chunks, so that a type's writers are JIT-compiled once.
    private transient EncoderRegistry registry;
    private transient Encoder encoder;

    private RecordMapping(
            Kind kind,
            RecordType recordType,
            Fields.WriterFactory<T> writerFactory,
            RowKindExtractor<? super T> rowKindExtractor,
            ApplicationClasses applicationClasses) {
        this.applicationClasses = applicationClasses;
        this.kind = kind;
        this.recordType = recordType;
        this.writerFactory = writerFactory;
        this.rowKindExtractor = rowKindExtractor;
    }

    static <T> Mapping<T> of(Class<T> type) {
        return create(type, registry -> registry.getRecordEncoder(type));
    }

    static <T> Mapping<T> of(TypeInformation<T> typeInfo) {
        if (typeInfo.getTypeClass().getName().startsWith("org.apache.flink.table.data.")) {
            return RowDataType.createMapping(typeInfo);
        }
        return create(typeInfo.getTypeClass(), new TypeInformationRecordType(typeInfo));
    }

    static <T> Mapping<T> ofFields(Class<T> type, Fields.WriterFactory<T> writerFactory) {
        RecordType dynamicRecordType = StructEncoders::forAnyRecord;
        return new RecordMapping<>(
                Kind.TYPED,
                dynamicRecordType,
                writerFactory,
                findRowKindExtractor(type),
                ApplicationClasses.detect(type));
    }

    private static <T> Mapping<T> create(Class<T> type, RecordType recordType) {
        if (type == String.class || type == byte[].class) {
            return new RecordMapping<>(
                    type == String.class ? Kind.RAW_TEXT : Kind.RAW_BYTES, null, null, null, null);
        }
        return createTyped(type, recordType);
    }

    /** Validates {@code type} eagerly, so that an unsupported one fails when the job is built. */
    static <T> Mapping<T> createTyped(Class<T> type, RecordType recordType) {
        Mapping<T> mapping =
                new RecordMapping<>(
                        Kind.TYPED,
                        recordType,
                        null,
                        findRowKindExtractor(type),
                        ApplicationClasses.detect(type));
        try {
            mapping.newChunk().close();
        } catch (UnsupportedValueException e) {
            throw new IllegalArgumentException(
                    "Cannot map " + type.getTypeName() + " to columns: " + e.getMessage() + ".");
        }
        return mapping;
    }

    private static <T> RowKindExtractor<T> findRowKindExtractor(Class<T> type) {
        if (type == Row.class) {
            return row -> ((Row) row).getKind();
        }
        return Wrappers.findAncestorByName(type, "org.apache.flink.table.data.RowData") == null
                ? null
                : RowDataType.createRowKindExtractor();
    }

    @Override
    public synchronized Chunk<T> newChunk() {
        if (kind != Kind.TYPED) {
            return new RawChunk<>(new VectorContext(null));
        }
        if (encoder == null) {
            registry = new EncoderRegistry(applicationClasses);
            encoder = recordType.createEncoder(registry);
        }
        VectorContext context = new VectorContext(registry);
        StructVector root = (StructVector) encoder.newVector(context);
        return new TypedChunk<>(
                context,
                root,
                writerFactory == null ? createAutomaticWriter(root) : createUserWriter(root),
                rowKindExtractor,
                recordType::toJavaValue,
                registry);
    }

    private Fields.Writer<T> createAutomaticWriter(StructVector root) {
        Encoder.Writer<Vector, Object> writer = encoder.writer;
        return record -> {
            try {
                writer.write(root, record);
            } catch (ClassCastException e) {
                throw new UnsupportedValueException(
                        "the value is not of its declared type: " + e.getMessage());
            }
        };
    }

    private Fields.Writer<T> createUserWriter(StructVector root) {
        Fields.Writer<T> writer = writerFactory.open(root.dynamicFields);
        return record -> {
            writer.write(record);
            if (!writer.skipsEmptyRows() || !root.dynamicFields.isRowEmpty()) {
                root.endRow();
            }
        };
    }

    @Override
    public Kind getKind() {
        return kind;
    }

    @Override
    public ArrowExport.Node describeFields(ArrowExport exporter) {
        return kind == Kind.TYPED
                ? recordType.describeFields(exporter, new EncoderRegistry(applicationClasses))
                : exporter.createNode("+s", 0, 0);
    }

    @Override
    public boolean carriesRowKind() {
        return rowKindExtractor != null;
    }

    @Override
    public RowKind getRowKind(T record) {
        return rowKindExtractor.extractRowKind(record);
    }

    @Override
    public Function<T, Object[]> newKeyReader(KeyFields key) {
        return writerFactory != null
                ? KeyReaders.forWriter(key, writerFactory)
                : recordType.newKeyReader(key)::apply;
    }

    @Override
    public Mapping<T> withRowKind(RowKindExtractor<? super T> extractor) {
        if (kind != Kind.TYPED) {
            throw new IllegalArgumentException(
                    "Raw records cannot carry a RowKind; write objects or Rows.");
        }
        return new RecordMapping<>(
                kind,
                recordType,
                writerFactory,
                Objects.requireNonNull(extractor, "extractor"),
                applicationClasses);
    }
}
