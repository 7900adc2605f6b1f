package io.weir.exporter.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/**
 * Reads the few fields of OTLP's replies, which the SDK leaves undecoded. A field that is missing
 * or malformed reads as zero or empty.
 *
 * <p>A library would harm the host: protobuf-java would compete with the version that the host's
 * generated code needs, and Wire has no module name.
 */
final class Protobuf {
  private static final int VARINT = 0;
  private static final int LENGTH_DELIMITED = 2;

  private final ByteBuffer bytes;

  Protobuf(byte[] bytes) {
    this(ByteBuffer.wrap(bytes));
  }

  private Protobuf(ByteBuffer bytes) {
    this.bytes = bytes;
  }

  long number(int field) {
    return varint(seek(field, VARINT));
  }

  Protobuf message(int field) {
    return new Protobuf(delimited(seek(field, LENGTH_DELIMITED)));
  }

  String text() {
    return UTF_8.decode(bytes.duplicate()).toString();
  }

  /** Returns the bytes from a field's value onwards, or none. */
  private ByteBuffer seek(int field, int type) {
    ByteBuffer in = bytes.duplicate();
    while (in.hasRemaining()) {
      long tag = varint(in);
      if (tag == (field << 3 | type)) {
        break;
      }
      switch ((int) tag & 7) {
        case VARINT -> varint(in);
        case LENGTH_DELIMITED -> delimited(in);
        default -> in.position(in.limit());
      }
    }
    return in;
  }

  private static ByteBuffer delimited(ByteBuffer in) {
    long length = varint(in);
    boolean valid = length >= 0 && length <= in.remaining();
    ByteBuffer value = in.slice(in.position(), valid ? (int) length : 0);
    in.position(valid ? in.position() + (int) length : in.limit());
    return value;
  }

  private static long varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; shift < 64 && in.hasRemaining(); shift += 7) {
      byte next = in.get();
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return value;
      }
    }
    return 0;
  }
}
