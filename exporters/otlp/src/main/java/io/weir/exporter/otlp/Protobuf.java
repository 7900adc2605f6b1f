package io.weir.exporter.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads the few fields of OTLP's replies, which the SDK leaves undecoded. A field that is missing
 * or malformed reads as zero or empty.
 *
 * <p>A library would harm the host: protobuf-java would compete with the version that the host's
 * generated code needs, and Wire has no module name.
 */
final class Protobuf {
  private static final int VARINT = 0;
  private static final int FIXED_64 = 1;
  private static final int LENGTH_DELIMITED = 2;
  private static final int FIXED_32 = 5;

  private final ByteBuffer bytes;

  Protobuf(byte[] bytes) {
    this(ByteBuffer.wrap(bytes));
  }

  private Protobuf(ByteBuffer bytes) {
    this.bytes = bytes;
  }

  boolean isWellFormed() {
    return collect(0, new ArrayList<>());
  }

  long number(int field) {
    List<Protobuf> values = new ArrayList<>();
    collect(field << 3 | VARINT, values);
    return values.isEmpty() ? 0 : varint(values.get(0).bytes);
  }

  Protobuf message(int field) {
    return messages(field).stream().findFirst().orElse(new Protobuf(new byte[0]));
  }

  List<Protobuf> messages(int field) {
    List<Protobuf> values = new ArrayList<>();
    collect(field << 3 | LENGTH_DELIMITED, values);
    return values;
  }

  String text() {
    return UTF_8.decode(bytes.duplicate()).toString();
  }

  /** Gathers the values that have this tag, and returns false at the first malformed field. */
  private boolean collect(int wantedTag, List<Protobuf> values) {
    ByteBuffer in = bytes.duplicate();
    try {
      while (in.hasRemaining()) {
        long tag = varint(in);
        long length =
            switch ((int) tag & 7) {
              case VARINT -> varintLength(in.slice());
              case FIXED_64 -> Long.BYTES;
              case LENGTH_DELIMITED -> varint(in);
              case FIXED_32 -> Integer.BYTES;
              default -> -1;
            };
        if (tag >> 3 <= 0 || length < 0 || length > in.remaining()) {
          return false;
        }
        if (tag == wantedTag) {
          values.add(new Protobuf(in.slice(in.position(), (int) length)));
        }
        in.position(in.position() + (int) length);
      }
      return true;
    } catch (BufferUnderflowException e) {
      return false;
    }
  }

  private static int varintLength(ByteBuffer slice) {
    varint(slice);
    return slice.position();
  }

  private static long varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }
}
