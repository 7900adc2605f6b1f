package io.weir.collector.tap;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.collector.tap.TapDescription.Counter;
import io.weir.collector.tap.TapDescription.Section;
import io.weir.collector.tap.TapLayout.Header;
import io.weir.collector.tap.TapLayout.Lane;
import io.weir.nixl.FileFields;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.EventType;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.function.IntPredicate;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** A tapped agent's own totals: the sums of its file's lanes, its header and its rarer counters. */
record TapTotals(TapFile file, TapBuckets buckets) implements Figures.EventTotals {
  /** NIXL counts what it drops in events, of which a transfer has this many. */
  private static final int EVENTS_IN_TRANSFER = 4;

  private static final double[] SIZE_BOUNDS =
      DoubleStream.iterate(256, bytes -> bytes * 4).limit(12).toArray();

  @Override
  public long counter(EventType event) {
    return switch (event) {
      case TX_BYTES -> sum(Lane.BYTES);
      case RX_BYTES -> sum(Lane.BYTES + Long.BYTES);
      case TX_REQUESTS -> sizes(Direction.TX).count();
      case RX_REQUESTS -> sizes(Direction.RX).count();
      case MEMORY_REGISTERED -> file.word(Header.REGISTERED);
      case MEMORY_DEREGISTERED -> file.word(Header.DEREGISTERED);
      case XFER_TIME -> sum(Lane.TIME);
      case XFER_POST_TIME -> sum(Lane.POST_TIME);
      case EVENTS_DROPPED ->
          Math.min(file.word(Header.MISSING), Long.MAX_VALUE / EVENTS_IN_TRANSFER)
              * EVENTS_IN_TRANSFER;
      default -> file.word(Header.ERRORS + event.status().orElseThrow().ordinal() * Long.BYTES);
    };
  }

  @Override
  public long gauge(EventType event) {
    return switch (event) {
      case TX_BYTES -> lastSize(Lane.LAST_BYTES);
      case RX_BYTES -> lastSize(Lane.LAST_BYTES + Long.BYTES);
      case MEMORY_REGISTERED -> file.word(Header.LAST_REGISTERED);
      case MEMORY_DEREGISTERED -> file.word(Header.LAST_DEREGISTERED);
      case XFER_TIME -> latest(Lane.LAST_TIME, lane -> true);
      default -> latest(Lane.LAST_POST_TIME, lane -> true);
    };
  }

  @Override
  public Histogram histogram(EventType event) {
    int cells = event == EventType.XFER_TIME ? Lane.TIME_CELLS : Lane.POST_TIME_CELLS;
    int sum = event == EventType.XFER_TIME ? Lane.TIME : Lane.POST_TIME;
    return lanes()
        .mapToObj(
            lane ->
                buckets.histogram(
                    file.head(), lane + cells, TapLayout.MAX_CELLS, file.word(lane + sum)))
        .reduce(buckets.empty(), Histogram::plus);
  }

  Figures.Builder figures() throws IOException {
    Labels process =
        TappedProcess.labels(file.word(Header.PID), file.text(Header.TITLE, Header.BOUNDS));
    long lastCall = NANOSECONDS.toSeconds(file.epochNanos(file.word(Header.LAST_CALL)));
    Figures.Builder figures =
        Figures.builder(file.startEpochNanos())
            .addEvents(this)
            .add(Metrics.XFER_SIZE_HISTOGRAM, Direction.TX.labels(), sizes(Direction.TX))
            .add(Metrics.XFER_SIZE_HISTOGRAM, Direction.RX.labels(), sizes(Direction.RX))
            .add(Metrics.AGENT_INFO, process, 1)
            .add(Metrics.TRANSFERS_UNWATCHED, file.word(Header.UNLISTED))
            .add(Metrics.COLLECTOR_LAST_ACTIVITY, lastCall)
            .add(Metrics.PEERS_FOLDED, file.word(Header.FOLDED));
    Section calls = file.description().calls;
    file.entries(calls, calls.count()).forEach(entry -> calls.addCounters(entry, 0, figures));
    lanes().forEach(lane -> file.description().lanes.addCounters(file.head(), lane, figures));
    if (!file.hasEnded()) {
      addGauges(figures);
    }
    addSettings(figures);
    return figures;
  }

  /** What one thread raises another may lower, so a single lane's word can be below zero. */
  private void addGauges(Figures.Builder figures) {
    for (Counter gauge : file.description().lanes.counters()) {
      if (gauge.metric().kind() == Descriptor.Kind.GAUGE) {
        long sum = lanes().mapToLong(lane -> file.head().getLong(lane + gauge.offset())).sum();
        figures.add(gauge.metric(), gauge.labels(), Math.max(0, sum));
      }
    }
  }

  private void addSettings(Figures.Builder figures) throws IOException {
    Section settings = file.description().settings;
    int nameEnd = TapLayout.SETTING_NAME_BYTES;
    for (ByteBuffer entry : file.entries(settings, file.inUse(settings, Header.SETTINGS_IN_USE))) {
      String name = LinkEntry.label(FileFields.text(entry, 0, nameEnd));
      String value = LinkEntry.label(FileFields.text(entry, nameEnd, entry.capacity()));
      Labels labels = Labels.of(Labels.SETTING, name).with(Labels.VALUE, value);
      figures.add(Metrics.AGENT_SETTING_INFO, labels, 1);
    }
  }

  private Histogram sizes(Direction direction) {
    int first = Lane.SIZES + direction.ordinal() * Lane.SIZES_STRIDE;
    long[] counts = new long[SIZE_BOUNDS.length + 1];
    Arrays.setAll(counts, bucket -> sum(first + bucket * Long.BYTES));
    return Histogram.of(SIZE_BOUNDS, counts, counter(direction.bytes()));
  }

  private long sum(int field) {
    return lanes().mapToLong(lane -> file.word(lane + field)).reduce(0, FileFields::sum);
  }

  /** The lane that was used last may only have gone the other way. */
  private long lastSize(int field) {
    return latest(field, lane -> file.word(lane + field) != 0);
  }

  private long latest(int field, IntPredicate eligible) {
    return lanes()
        .filter(eligible)
        .boxed()
        .max(Comparator.comparingLong(lane -> file.word(lane + Lane.LAST_CLOCK)))
        .map(lane -> file.word(lane + field))
        .orElse(0L);
  }

  /** Returns the offset of each lane. */
  private IntStream lanes() {
    Section lanes = file.description().lanes;
    return IntStream.range(0, lanes.count()).map(lanes::at);
  }
}
