package io.chsink.flink.internal.encode.rowdata;

import io.chsink.flink.internal.vector.BytesVector;
import io.chsink.flink.internal.vector.StructVector;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.binary.BinarySection;
import org.apache.flink.table.data.binary.BinaryStringData;

/** Copies a StringData, whether it is backed by a heap array, other memory segments or a String. */
final class StringDataWriter {
    private StringDataWriter() {}

    static void addString(BytesVector vector, StringData value) {
        BinaryStringData text = (BinaryStringData) value;
        BinarySection section = text.getBinarySection();
        byte[] bytes = section == null ? null : BinaryRows.findBackingArray(section);
        if (bytes != null) {
            vector.addBytes(bytes, section.getOffset(), section.getSizeInBytes());
        } else if (section == null) {
            vector.addText(text.getJavaObject());
        } else {
            vector.addBytes(text.toBytes());
        }
    }

    static void stageString(StructVector struct, int fieldIndex, int slotOffset, StringData value) {
        BinaryStringData text = (BinaryStringData) value;
        BinarySection section = text.getBinarySection();
        byte[] bytes = section == null ? null : BinaryRows.findBackingArray(section);
        if (bytes != null) {
            struct.stageUtf8(
                    fieldIndex, slotOffset, bytes, section.getOffset(), section.getSizeInBytes());
        } else if (section == null) {
            struct.stageText(fieldIndex, slotOffset, text.getJavaObject());
        } else {
            byte[] copy = text.toBytes();
            struct.stageUtf8(fieldIndex, slotOffset, copy, 0, copy.length);
        }
    }
}
