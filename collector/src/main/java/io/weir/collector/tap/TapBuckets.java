package io.weir.collector.tap;

import io.weir.collector.tap.TapLayout.Header;
import io.weir.nixl.BadFileException;
import io.weir.nixl.FileFields;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import java.nio.ByteBuffer;

/** The classic and the fine bucket of each of a tap file's cells. */
final class TapBuckets {
  /** The fine bucket that also takes every longer time. */
  private static final int LAST_INDEX = 287;

  /** Stands for the fine bucket of the time 0. */
  private static final int ZERO = FineBuckets.MIN_INDEX - 1;

  private final Histogram empty;
  private final byte[] classic;
  private final short[] fine;

  TapBuckets(ByteBuffer header) throws BadFileException {
    double[] bounds = FileFields.bounds(header, Header.BOUND_COUNT, Header.BOUNDS, "tap file");
    long cells = header.getLong(Header.CELL_COUNT);
    if (cells < 1 || cells > TapLayout.MAX_CELLS) {
      throw new BadFileException(
          "it claims %s cells, and a tap file has 1 to %s"
              .formatted(Long.toUnsignedString(cells), TapLayout.MAX_CELLS));
    }
    long[] none = new long[bounds.length + 1];
    empty = Histogram.of(bounds, none, 0).withValues(none, FineBuckets.EMPTY, 0);
    classic = new byte[(int) cells];
    fine = new short[(int) cells];
    long previous = -1;
    for (int cell = 0, bucket = 0; cell < cells; cell++) {
      long largest = FileFields.word(header, Header.CELL_LIMITS + cell * Long.BYTES);
      if (largest <= previous) {
        throw new BadFileException("the limits of its cells do not rise");
      }
      while ((double) largest > empty.bound(bucket)) {
        bucket++;
      }
      classic[cell] = (byte) bucket;
      fine[cell] =
          (short) (largest == 0 ? ZERO : Math.min(FineBuckets.indexOf(largest), LAST_INDEX));
      previous = largest;
    }
  }

  Histogram empty() {
    return empty;
  }

  /**
   * Returns the histogram of the first cells, at an offset. Any that the file does not claim are
   * left out.
   */
  Histogram histogram(ByteBuffer bytes, int offset, int cells, long sum) {
    int end = Math.min(cells, classic.length);
    int first = 0;
    while (first < end && bytes.getLong(offset + first * Long.BYTES) == 0) {
      first++;
    }
    if (first == end) {
      return sum == 0 ? empty : empty.withValues(new long[empty.buckets()], FineBuckets.EMPTY, sum);
    }
    long[] classicCounts = new long[empty.buckets()];
    int lowest = fine[first];
    long[] fineCounts = new long[fine[end - 1] - lowest + 1];
    for (int cell = first; cell < end; cell++) {
      long count = FileFields.word(bytes, offset + cell * Long.BYTES);
      classicCounts[classic[cell]] = FileFields.sum(classicCounts[classic[cell]], count);
      fineCounts[fine[cell] - lowest] = FileFields.sum(fineCounts[fine[cell] - lowest], count);
    }
    long zeros = lowest == ZERO ? fineCounts[0] : 0;
    fineCounts[0] -= zeros;
    return empty.withValues(classicCounts, FineBuckets.of(zeros, lowest, fineCounts), sum);
  }
}
