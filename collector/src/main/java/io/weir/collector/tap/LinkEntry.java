package io.weir.collector.tap;

import io.weir.collector.tap.TapDescription.Section;
import io.weir.collector.tap.TapLayout.Header;
import io.weir.collector.tap.TapLayout.LinkField;
import io.weir.collector.tap.TapLayout.Tally;
import io.weir.nixl.FileFields;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * One reading of one entry in a tap file's table of links.
 *
 * @param checksum that of the bytes that it was read from
 * @param transports the label that names them, if they are known
 * @param totals all of it that only grows
 * @param lastDone the clock of its last completed transfer, or 0
 */
record LinkEntry(
    long key,
    long checksum,
    Labels labels,
    Labels transports,
    Figures totals,
    long lastDone,
    Connection connection) {
  /** The labels of entry 0, which counts the peers for which the file has no room. */
  static final Labels OTHER = Link.labels(Labels.OTHER, Labels.OTHER);

  private static final int GROUPS = TapLayout.MAX_CELLS / Tally.CELLS_IN_GROUP;

  /** The last clocks at which a peer was within reach, was forgotten, and was lost; 0 for never. */
  record Connection(long up, long disconnected, long broken) {
    static final Connection UNKNOWN = new Connection(0, 0, 0);

    private static final Labels CONNECTED = Labels.of(Labels.STATE, "connected");
    private static final Labels DISCONNECTED = Labels.of(Labels.STATE, "disconnected");
    private static final Labels BROKEN = Labels.of(Labels.STATE, "broken");

    Connection with(Connection other) {
      return new Connection(
          Math.max(up, other.up),
          Math.max(disconnected, other.disconnected),
          Math.max(broken, other.broken));
    }

    /** Where a link was both lost and forgotten, what came first is the cause of the other. */
    Labels state() {
      if (broken > up && (disconnected <= up || broken <= disconnected)) {
        return BROKEN;
      }
      return disconnected > up ? DISCONNECTED : up > 0 ? CONNECTED : Labels.EMPTY;
    }
  }

  /**
   * Returns a file's entries by key, less those that were being changed.
   *
   * @param earlier the last reading, whose entries stand where their bytes are the same
   * @param abandoned by key, the transfers that an ended agent has left open
   */
  static Map<Long, LinkEntry> readAll(
      TapFile file, TapBuckets buckets, Map<Long, LinkEntry> earlier, Map<Long, Long> abandoned)
      throws IOException {
    Section links = file.description().links;
    Section tallies = file.description().tallies;
    int count = file.inUse(links, Header.LINKS_IN_USE);
    List<ByteBuffer> table = file.entries(links, count);
    Map<Long, List<Integer>> talliesByKey = new HashMap<>();
    List<ByteBuffer> sums = file.entries(tallies, tallies.count());
    for (int tally = 0; tally < sums.size(); tally++) {
      long key = sums.get(tally).getLong(Tally.KEY);
      talliesByKey.computeIfAbsent(key, unused -> new ArrayList<>(2)).add(tally);
    }
    Map<Long, LinkEntry> entries = new LinkedHashMap<>();
    for (int index = 0; index < count; index++) {
      ByteBuffer link = table.get(index);
      long key = link.getLong(LinkField.KEY);
      if (key == 0 || indexOf(key) != index) {
        continue;
      }
      List<Integer> own = talliesByKey.getOrDefault(key, List.of());
      // The cells need no look, since the tap changes a tally after them.
      var checksum = new CRC32C();
      checksum.update(link.duplicate());
      own.forEach(tally -> checksum.update(sums.get(tally).duplicate()));
      LinkEntry entry = earlier.get(key);
      if (entry == null || entry.checksum != checksum.getValue() || abandoned.containsKey(key)) {
        Figures.Builder totals = ownTotals(file, link, buckets);
        totals.add(Metrics.PEER_ABANDONED, abandoned.getOrDefault(key, 0L));
        long lastDone = 0;
        for (int tally : own) {
          addTally(file, buckets, sums.get(tally), tally, totals);
          lastDone = Math.max(lastDone, FileFields.word(sums.get(tally), Tally.LAST_CLOCK));
        }
        entry = of(link, checksum.getValue(), totals.build(), lastDone);
      }
      entries.put(key, entry);
    }
    long changes = file.read(Header.LINK_CHANGES, Long.BYTES).getLong(0);
    if (changes != file.head().getLong(Header.LINK_CHANGES)) {
      List<ByteBuffer> again = file.entries(links, count);
      entries.keySet().removeIf(key -> differ(table.get(indexOf(key)), again.get(indexOf(key))));
    }
    return entries;
  }

  /** Returns the labels of one entry alone. A key that is outdated means {@code other}. */
  static Labels readLabels(TapFile file, long key) throws IOException {
    Section links = file.description().links;
    int index = indexOf(key);
    if (index == 0 || index >= links.count()) {
      return OTHER;
    }
    ByteBuffer entry = file.read(links.at(index), LinkField.TEXT_END);
    ByteBuffer again = file.read(links.at(index), LinkField.TEXT_END);
    return entry.getLong(LinkField.KEY) == key && !differ(entry, again) ? labels(entry) : OTHER;
  }

  static int indexOf(long key) {
    return Byte.toUnsignedInt((byte) key);
  }

  /** A backend reads a blank value as no label. */
  static String label(String text) {
    return text.isBlank() ? "unknown" : text;
  }

  String peer() {
    return labels.get(Labels.PEER).orElseThrow();
  }

  boolean hasCounts() {
    return totals.points().stream().anyMatch(point -> point.value() > 0);
  }

  long madeEpochNanos() {
    return totals.points().get(0).startEpochNanos();
  }

  private static Figures.Builder ownTotals(TapFile file, ByteBuffer link, TapBuckets buckets) {
    Figures.Builder totals =
        Figures.builder(file.epochNanos(FileFields.word(link, LinkField.MADE)))
            .addCompleted(Direction.TX, 0, buckets.empty())
            .addCompleted(Direction.RX, 0, buckets.empty())
            .addFailures(
                cause ->
                    file.description().cause(cause.status()) == cause
                        ? FileFields.word(
                            link, LinkField.FAILURES + cause.status().ordinal() * Long.BYTES)
                        : 0)
            .add(Metrics.PEER_FAILED_BYTES, 0) // NIXL does not say how far a transfer had come.
            .add(Metrics.PEER_ABANDONED, FileFields.word(link, LinkField.ABANDONED))
            .add(Metrics.PEER_POLL_GAP, 0);
    file.description().links.addCounters(link, 0, totals);
    return totals;
  }

  /** Adds a tally, and reads only as many of its cells as are in use. */
  private static void addTally(
      TapFile file, TapBuckets buckets, ByteBuffer tally, int index, Figures.Builder totals)
      throws IOException {
    long direction = file.version() == 1 ? index % 2 : tally.getLong(Tally.DIRECTION);
    long groups = tally.getLong(Tally.GROUPS) & ((1L << GROUPS) - 1);
    int used = (Long.SIZE - Long.numberOfLeadingZeros(groups)) * Tally.CELLS_IN_GROUP;
    ByteBuffer cells = file.read(file.description().cells.at(index), used * Long.BYTES);
    totals
        .addCompleted(
            direction == 0 ? Direction.TX : Direction.RX,
            FileFields.word(tally, Tally.BYTES),
            buckets.histogram(cells, 0, used, FileFields.word(tally, Tally.TIME)))
        .add(Metrics.PEER_POLL_GAP, FileFields.word(tally, Tally.POLL_GAP));
    file.description().tallies.addCounters(tally, 0, totals);
  }

  private static LinkEntry of(ByteBuffer link, long checksum, Figures totals, long lastDone) {
    long key = link.getLong(LinkField.KEY);
    if (indexOf(key) == 0) {
      return new LinkEntry(
          key, checksum, OTHER, Labels.EMPTY, totals, lastDone, Connection.UNKNOWN);
    }
    String names = FileFields.text(link, LinkField.TRANSPORTS, LinkField.PEER);
    Labels transports = names.isBlank() ? Labels.EMPTY : Labels.of(Labels.TRANSPORTS, names);
    Connection connection =
        link.capacity() <= LinkField.BROKEN
            ? Connection.UNKNOWN
            : new Connection(
                Math.max(lastDone, FileFields.word(link, LinkField.CONNECTED)),
                FileFields.word(link, LinkField.DISCONNECTED),
                FileFields.word(link, LinkField.BROKEN));
    return new LinkEntry(key, checksum, labels(link), transports, totals, lastDone, connection);
  }

  private static Labels labels(ByteBuffer link) {
    String backend = FileFields.text(link, LinkField.BACKEND, LinkField.TRANSPORTS);
    String peer = FileFields.text(link, LinkField.PEER, LinkField.TEXT_END);
    return Link.labels(label(backend.toLowerCase(Locale.ROOT)), label(peer));
  }

  /** Returns whether two copies of an entry differ in what tells one link from another. */
  private static boolean differ(ByteBuffer first, ByteBuffer second) {
    int text = LinkField.TEXT_END - LinkField.BACKEND;
    return first.getLong(LinkField.KEY) != second.getLong(LinkField.KEY)
        || first.getLong(LinkField.MADE) != second.getLong(LinkField.MADE)
        || !first.slice(LinkField.BACKEND, text).equals(second.slice(LinkField.BACKEND, text));
  }
}
