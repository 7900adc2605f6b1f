package io.weir.core.internal.aggregate;

import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import java.util.List;

/**
 * Gives out the words of a {@link Row}. What a quantity needs follows from the kinds of the
 * families that show it: a counter needs its sum, a gauge its last value, and a histogram its sum
 * and its cells.
 *
 * <pre>
 *   padding | column | column | ... | last column, whose cells end where its values have
 *
 *   a column of two series:  sum 0, sum 1 | last 0, last 1 | cell 0 of 0, cell 0 of 1, cell 1 of 0, ...
 * </pre>
 */
final class Layout {
  /** Keeps the busiest words of two writers off each other's cache lines. */
  static final int PADDING = 8;

  static final int NONE = -1;

  /**
   * The words of some like series, such as the bytes of each direction. The JIT trusts a record's
   * fields, so a column in a constant costs no more than offsets written by hand.
   *
   * @param width the number of series
   */
  record Column(int width, int sums, int lasts, int cells) {
    int cell(int series, int cell) {
      return cells + cell * width + series;
    }
  }

  private int size = PADDING;

  /** Allocates a column. If it has a histogram it must be the last, since its cells may grow. */
  Column allocate(int width, List<Descriptor> families) {
    return allocate(width, families, 0);
  }

  /** Allocates a column whose histograms have no more than this many cells. */
  Column allocate(int width, List<Descriptor> families, int cells) {
    List<Kind> kinds = families.stream().map(Descriptor::kind).toList();
    return new Column(
        width,
        take(width),
        kinds.contains(Kind.GAUGE) ? take(width) : NONE,
        kinds.contains(Kind.HISTOGRAM) ? take(width * cells) : NONE);
  }

  private int take(int words) {
    size += words;
    return size - words;
  }

  /** Returns the length of a row whose last column has no cell yet. */
  int size() {
    return size;
  }
}
