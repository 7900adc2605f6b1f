package io.weir.nixl;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** Reads the fields of a file that holds totals, whatever bytes they have. */
public final class FileFields {
  /** The most classic bounds in a store or a tap file. */
  public static final int MAX_BOUNDS = 32;

  private FileFields() {}

  /** Reads an unsigned word, saturating as every total does. */
  public static long word(ByteBuffer bytes, int offset) {
    long value = bytes.getLong(offset);
    return value < 0 ? Long.MAX_VALUE : value;
  }

  /** Adds two numbers that are not negative, saturating. */
  public static long sum(long a, long b) {
    long sum = a + b;
    return sum < 0 ? Long.MAX_VALUE : sum;
  }

  /** Reads text that ends at a NUL, or else where the next field starts. */
  public static String text(ByteBuffer bytes, int offset, int next) {
    int end = offset;
    while (end < next && bytes.get(end) != 0) {
      end++;
    }
    return new String(bytes.array(), bytes.arrayOffset() + offset, end - offset, UTF_8);
  }

  /** Reads the bounds of classic buckets. The holder is what a refusal calls the file. */
  public static double[] bounds(ByteBuffer bytes, int countOffset, int offset, String holder)
      throws BadFileException {
    long count = bytes.getLong(countOffset);
    if (count < 0 || count > MAX_BOUNDS) {
      throw new BadFileException(
          "it claims %s bucket bounds, and a %s holds at most %s"
              .formatted(Long.toUnsignedString(count), holder, MAX_BOUNDS));
    }
    double[] bounds = new double[(int) count];
    for (int i = 0; i < bounds.length; i++) {
      bounds[i] = bytes.getDouble(offset + i * Double.BYTES);
      if (!Double.isFinite(bounds[i]) || bounds[i] <= (i == 0 ? 0 : bounds[i - 1])) {
        throw new BadFileException("its bucket bounds are not positive, finite and rising");
      }
    }
    return bounds;
  }
}
