package io.weir.core.internal.totals;

import static io.weir.core.internal.totals.TotalsRow.store;

import io.weir.spi.Direction;
import io.weir.spi.EventType;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Metrics;

/**
 * One writer's share of an agent's totals: a sum and a last value for each of NIXL's events, and
 * the histograms of sizes and times. Lanes have them, a snapshot is their sum, and the collector
 * keeps one for each ring.
 *
 * <p>A direction is its ordinal here: 0 for sent, 1 for received.
 */
public final class AgentTotals implements Figures.EventTotals {
  /** The most records in a batch, so that no sum of its ordinary values can wrap. */
  public static final int MAX_BATCH = 1024;

  // An ordinary transfer is below 2^53 bytes, and below 2^32 ns, which is about four seconds.
  private static final int ORDINARY_BYTES_BITS = 53;

  private static final HistogramCells SIZES = HistogramCells.classic(Aggregation.SIZE_BOUNDS);

  // Every bound of sizes is a power of two, so the leading zeros of one less tell a size's cell.
  private static final byte[] SIZE_CELL_BY_ZEROS = sizeCellsByZeros();

  // The words of the row. Two histograms that are alike take turns, cell by cell.
  private static final int SUMS = TotalsRow.START;
  private static final int LASTS = SUMS + EventType.COUNT;
  private static final int EXCHANGED_BYTES = LASTS + EventType.COUNT;
  private static final int OTHER_RECORDS = EXCHANGED_BYTES + 2;
  private static final int SIZE_CELLS = OTHER_RECORDS + 1;
  private static final int TIME_CELLS = SIZE_CELLS + 2 * SIZES.count();
  private static final int POST_TIME_CELLS = TIME_CELLS + 1;

  // The ids of a transfer's events, as constants, so that the JIT knows their words.
  private static final int TX_BYTES = EventType.TX_BYTES.id();
  private static final int RX_BYTES = EventType.RX_BYTES.id();
  private static final int TX_REQUESTS = EventType.TX_REQUESTS.id();
  private static final int RX_REQUESTS = EventType.RX_REQUESTS.id();
  private static final int TIME = EventType.XFER_TIME.id();
  private static final int POST_TIME = EventType.XFER_POST_TIME.id();

  private final HistogramCells times;
  private final TotalsRow row;

  AgentTotals(HistogramCells times, TotalsRow row) {
    this.times = times;
    this.row = row;
  }

  private static byte[] sizeCellsByZeros() {
    byte[] cells = new byte[Long.SIZE + 1];
    // One less than 0 has no leading zero, and 0 belongs in the first cell.
    for (int zeros = 1; zeros < Long.SIZE; zeros++) {
      cells[zeros] = (byte) SIZES.of((1L << (Long.SIZE - 1 - zeros)) + 1);
    }
    return cells;
  }

  /** Returns the length of a row that reaches this many cells of times. */
  static int length(int timeCells) {
    return TIME_CELLS + 2 * timeCells;
  }

  private static int sizeWord(int direction, long bytes) {
    return SIZE_CELLS + 2 * SIZE_CELL_BY_ZEROS[Long.numberOfLeadingZeros(bytes - 1)] + direction;
  }

  private static int bytesId(int direction) {
    return direction == 0 ? TX_BYTES : RX_BYTES;
  }

  private static int requestsId(int direction) {
    return direction == 0 ? TX_REQUESTS : RX_REQUESTS;
  }

  /** Adds the records between two offsets of a lane's words. The row must be an owned, full one. */
  public void addBatch(long[] records, int from, int to) {
    int at = addOrdinaryTransfers(records, from, to);
    while (at < to) {
      add(
          (int) records[at + Records.KIND],
          records[at + Records.VALUE],
          records[at + Records.POST_NANOS],
          records[at + Records.NANOS]);
      at = addOrdinaryTransfers(records, at + Records.WORDS, to);
    }
  }

  /**
   * Does what {@link #add} would, for as long as the records are ordinary transfers, and returns
   * where it stopped. Each quantity has a loop of its own, whose sums stay in registers. One loop
   * for all three would run out of registers.
   */
  private int addOrdinaryTransfers(long[] records, int from, int to) {
    long[] words = row.words();
    long received = 0;
    long allBytes = 0;
    long receivedBytes = 0;
    int at = from;
    for (; at < to && Records.isTransfer((int) records[at + Records.KIND]); at += Records.WORDS) {
      long direction = records[at + Records.KIND];
      long bytes = records[at + Records.VALUE];
      long nanos = records[at + Records.NANOS] | (records[at + Records.POST_NANOS] + 1);
      if (((bytes >>> ORDINARY_BYTES_BITS) | (nanos >>> Integer.SIZE)) != 0) {
        break;
      }
      count(words, sizeWord((int) direction, bytes));
      received += direction;
      allBytes += bytes;
      receivedBytes += bytes & -direction;
    }
    if (at > from) {
      long sent = (at - from) / Records.WORDS - received;
      addOrdinarySums(0, sent, allBytes - receivedBytes, records, at);
      addOrdinarySums(1, received, receivedBytes, records, at);
      addOrdinaryTimes(POST_TIME, POST_TIME_CELLS, records, from + Records.POST_NANOS, at);
      addOrdinaryTimes(TIME, TIME_CELLS, records, from + Records.NANOS, at);
    }
    return at;
  }

  private void addOrdinarySums(int direction, long transfers, long bytes, long[] records, int to) {
    if (transfers > 0) {
      int last = to - Records.WORDS;
      while (records[last + Records.KIND] != direction) {
        last -= Records.WORDS;
      }
      row.add(SUMS + requestsId(direction), transfers);
      row.add(SUMS + bytesId(direction), bytes);
      row.setLast(LASTS + bytesId(direction), records[last + Records.VALUE]);
    }
  }

  private void addOrdinaryTimes(int id, int cells, long[] records, int from, int to) {
    long[] words = row.words();
    HistogramCells times = this.times;
    long sum = 0;
    long micros = -1;
    for (int at = from; at < to; at += Records.WORDS) {
      if (records[at] != Records.NOT_POSTED) {
        micros = Records.shortMicros(records[at]);
        count(words, cells + 2 * times.of(micros));
        sum += micros;
      }
    }
    if (micros >= 0) {
      row.add(SUMS + id, sum);
      row.setLast(LASTS + id, micros);
    }
  }

  private static void count(long[] words, int at) {
    store(words, at, words[at] + 1);
  }

  /** Adds one of the {@link Records}. */
  public void add(int kind, long value, long postNanos, long nanos) {
    int direction = Records.directionOf(kind);
    if (Records.isTransfer(kind)) {
      if (postNanos != Records.NOT_POSTED) {
        addTime(POST_TIME, POST_TIME_CELLS, Records.micros(postNanos));
      }
      addTime(TIME, TIME_CELLS, Records.micros(nanos));
      addSize(direction, value);
      row.count(SUMS + requestsId(direction));
      return;
    }
    if (Records.isExchange(kind)) {
      // These bytes are kept apart, because the sum of the sizes must not hold them.
      row.add(EXCHANGED_BYTES + direction, value);
      row.setLast(LASTS + bytesId(direction), value);
    } else if (!Records.isAnswer(kind, postNanos)) {
      add(Records.eventOf(kind), Records.isFailure(kind) ? 1 : value);
    }
    row.count(OTHER_RECORDS);
  }

  /** Adds one of NIXL's events. */
  public void add(EventType event, long value) {
    int id = event.id();
    if (id == TIME || id == POST_TIME) {
      addTime(id, id == TIME ? TIME_CELLS : POST_TIME_CELLS, value);
    } else if (id == TX_BYTES || id == RX_BYTES) {
      addSize(id == TX_BYTES ? 0 : 1, value);
    } else {
      addValue(id, value);
    }
  }

  private void addTime(int id, int cells, long micros) {
    row.count(cells + 2 * times.of(micros));
    addValue(id, micros);
  }

  private void addSize(int direction, long bytes) {
    row.count(sizeWord(direction, bytes));
    addValue(bytesId(direction), bytes);
  }

  private void addValue(int id, long value) {
    row.add(SUMS + id, value);
    row.setLast(LASTS + id, value);
  }

  /** Moves here the gauges that another writer has set since the last call. */
  public void takeGauges(AgentTotals other) {
    for (int id = 0; id < EventType.COUNT; id++) {
      row.takeLast(LASTS + id, other.row);
    }
  }

  /** Adds another writer's share. */
  public void addAll(AgentTotals other) {
    row.addAll(other.row);
  }

  /** Returns how many records were added. Any thread may ask. */
  public long records() {
    return row.sum(SUMS + TX_REQUESTS) + row.sum(SUMS + RX_REQUESTS) + row.sum(OTHER_RECORDS);
  }

  /** Owner only. Returns NIXL's figures, and the sizes in each direction. */
  public Figures.Builder figures(long startEpochNanos) {
    Figures.Builder figures = Figures.builder(startEpochNanos).addEvents(this);
    for (Direction direction : Direction.values()) {
      long[] counts = row.counts(SIZE_CELLS + direction.ordinal(), 2, SIZES.count());
      Histogram sizes = SIZES.gather(counts, row.sum(SUMS + direction.bytes().id()));
      figures.add(Metrics.XFER_SIZE_HISTOGRAM, direction.labels(), sizes);
    }
    return figures;
  }

  @Override
  public long counter(EventType event) {
    int id = event.id();
    boolean isBytes = id == TX_BYTES || id == RX_BYTES;
    long exchanged = isBytes ? row.sum(EXCHANGED_BYTES + (id == TX_BYTES ? 0 : 1)) : 0;
    return Records.saturatedSum(row.sum(SUMS + id), exchanged);
  }

  @Override
  public long gauge(EventType event) {
    return row.last(LASTS + event.id());
  }

  @Override
  public Histogram histogram(EventType event) {
    int cells = event.id() == TIME ? TIME_CELLS : POST_TIME_CELLS;
    return times.gather(row.counts(cells, 2, times.count()), counter(event));
  }
}
