package io.chsink.flink.internal.vector;

/** A vector whose values are all NULL, or all DEFAULT markers. */
final class NullVector extends Vector {
    private final String extensionName;

    NullVector(VectorContext context, String extensionName) {
        super(context, 0);
        this.extensionName = extensionName;
    }

    @Override
    public void addPlaceholder() {
        length++;
    }

    @Override
    public void addNull() {
        addPlaceholder();
    }

    @Override
    public ArrowExport.Node export(ArrowExport exporter) {
        return exporter.createNode("n", length, length).withExtension(extensionName);
    }
}
