package io.weir.testing;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.FineBuckets;
import io.weir.spi.Operation;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Writes a tap file as the manual describes it, with any clock and on one thread. It spells its own
 * offsets, so that it checks the reader's. The agent lives while the caller holds the file's lock.
 */
public final class TapWriter {
  private static final long[] BOUNDS = {
    10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000,
    1000000, 5000000, 10000000
  };
  private static final long[] CELLS =
      LongStream.concat(
              LongStream.concat(LongStream.of(0, Long.MAX_VALUE), Arrays.stream(BOUNDS)),
              IntStream.range(-1, 287).mapToLong(FineBuckets::lastValueOf))
          .distinct()
          .sorted()
          .toArray();
  private static final AtomicLong INSTANCES = new AtomicLong();

  private static final int MARKS = 12_288;
  private static final int SETTINGS = 12_544;

  /** Where a version's sections lie. This version 2 is not cut as the tap's is. */
  private record Layout(
      int version,
      int lanes,
      int linkBytes,
      int tallyBytes,
      int tallyCount,
      int recordBytes,
      int openCount,
      int queueCount) {
    int lane(int index) {
      return lanes + index * (5248 + 32 * recordBytes);
    }

    int link(long key) {
      return lane(5) + linkBytes * (int) (key & 255);
    }

    int tally(int index) {
      return lane(5) + 256 * linkBytes + index * tallyBytes;
    }

    int cells(int index) {
      return tally(tallyCount) + index * 2432;
    }

    int open(int index) {
      return cells(tallyCount) + index * recordBytes;
    }

    int queue(int index) {
      return open(openCount + index * queueCount);
    }
  }

  private static final Layout VERSION_1 = new Layout(1, 4096, 512, 64, 640, 128, 4096, 512);
  private static final Layout VERSION_2 = new Layout(2, 16_384, 768, 128, 512, 192, 1024, 128);

  private final Path path;
  private final ByteBuffer file;
  private final Layout layout;
  private int described = 4096;
  private long keys;
  private long transfers;
  private long calls;

  private TapWriter(Path path, ByteBuffer file, Layout layout) {
    this.path = path;
    this.file = file;
    this.layout = layout;
  }

  /** Returns the time on the file's clock. */
  public static long clock() {
    return System.nanoTime() / 1000;
  }

  /** Creates the file of an agent on the host named node, in the process titled worker. */
  public static TapWriter start(Path folder, String agent, long pid) throws IOException {
    return start(folder, agent, pid, VERSION_2);
  }

  /** The same in version 1, which has no description and no marks. */
  public static TapWriter startVersion1(Path folder, String agent, long pid) throws IOException {
    return start(folder, agent, pid, VERSION_1);
  }

  private static TapWriter start(Path folder, String agent, long pid, Layout layout)
      throws IOException {
    long instance = INSTANCES.getAndIncrement();
    long start = System.currentTimeMillis() * 1000 + instance;
    Path path = folder.resolve("weir." + pid + "." + start + "." + instance + ".tap");
    Path hidden = folder.resolve("nixl." + instance + ".mmap.staging");
    TapWriter tap;
    try (var open = new RandomAccessFile(hidden.toFile(), "rw")) {
      open.setLength(layout.queue(6));
      ByteBuffer file = open.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, open.length());
      tap = new TapWriter(path, file.order(LITTLE_ENDIAN), layout);
    }
    if (layout.version() > 1) {
      tap.describeSections();
    }
    tap.text(0, "WEIR-TAP").set(8, layout.version()).set(16, pid).set(32, instance).set(40, start);
    tap.set(48, clock()).set(56, BOUNDS.length).set(64, CELLS.length).set(112, clock());
    tap.text(512, agent).text(768, "node").text(1024, "worker");
    for (int i = 0; i < BOUNDS.length; i++) {
      tap.file.putDouble(1280 + 8 * i, (double) BOUNDS[i]);
    }
    for (int i = 0; i < CELLS.length; i++) {
      tap.set(1536 + 8 * i, CELLS[i]);
    }
    tap.link(0, "", "");
    Files.move(hidden, path);
    return tap;
  }

  /** Returns the file. */
  public Path path() {
    return path;
  }

  /** Sets any word. */
  public TapWriter set(int offset, long word) {
    file.putLong(offset, word);
    return this;
  }

  /** Sets any text, in a field that is empty. */
  public TapWriter text(int offset, String text) {
    file.put(offset, text.getBytes(UTF_8));
    return this;
  }

  private void describeSections() {
    section("calls", 12_032, 1, 256);
    section("marks", MARKS, 4, 64);
    section("settings", SETTINGS, 8, 256);
    section("lanes", layout.lane(0), 5, layout.lane(1) - layout.lane(0));
    section("links", layout.link(0), 256, layout.linkBytes());
    section("tallies", layout.tally(0), layout.tallyCount(), layout.tallyBytes());
    section("cells", layout.cells(0), layout.tallyCount(), 2432);
    section("open", layout.open(0), layout.openCount(), layout.recordBytes());
    section("queues", layout.queue(0), 6, layout.queue(1) - layout.queue(0));
    for (Operation operation : Operation.values()) {
      describe("operation " + (operation.ordinal() + 1) + " " + operation.labels().value(0));
    }
  }

  private void section(String name, int offset, int count, int bytes) {
    describe("section " + name + " " + offset + " " + count + " " + bytes);
  }

  /** Adds a line to the description. */
  public TapWriter describe(String line) {
    text(described, line + "\n");
    described += line.length() + 1;
    return this;
  }

  /** Returns the offset of the one entry of the section named calls. */
  public int callsAt() {
    return 12_032;
  }

  /** Returns the offset of a lane. */
  public int laneAt(int index) {
    return layout.lane(index);
  }

  /** Returns the offset of a link. */
  public int linkAt(long key) {
    return layout.link(key);
  }

  /** Returns the offset of a link's tally. */
  public int tallyAt(long key, Direction direction) {
    return layout.tally(2 * (int) (key & 255) + direction.ordinal());
  }

  /** Names a version or a transport setting. */
  public TapWriter setting(String name, String value) {
    int at = SETTINGS + 256 * file.getInt(312);
    return text(at, name).text(at + 32, value).add(312, 1);
  }

  /** Shows one of four threads inside a new call. The key and the clock may each be 0. */
  public TapWriter enter(int thread, Operation operation, long key, long since) {
    int at = MARKS + 64 * thread;
    return set(at + 8, since).set(at + 16, ++calls).set(at, key << 8 | (operation.ordinal() + 1));
  }

  /** Gives the link at an index to a peer, from zero, and returns its key. */
  public long link(int index, String backend, String peer) {
    long key = ++keys << 8 | index;
    int at = layout.link(key);
    add(88, 2);
    file.put(at, new byte[layout.linkBytes()]);
    for (int tally = 2 * index; tally < 2 * index + 2; tally++) {
      file.put(layout.tally(tally), new byte[layout.tallyBytes()]);
      file.put(layout.cells(tally), new byte[2432]);
      set(layout.tally(tally), key);
      set(layout.tally(tally) + 56, layout.version() > 1 ? tally % 2 : 0);
    }
    text(at + 128, backend).text(at + 256, peer).set(at + 8, clock()).set(at, key);
    set(96, Math.max(file.getLong(96), index + 1));
    return key;
  }

  /**
   * Counts a transfer that completed now, in the next lane. Its poll gap is a tenth of its time.
   */
  public void done(long key, Direction direction, long bytes, long postMicros, long micros) {
    int way = direction.ordinal();
    int laneIndex = (int) (transfers++ % 5);
    int lane = layout.lane(laneIndex);
    long now = clock();
    int size = 0;
    while (size < 12 && bytes > 256L << (2 * size)) {
      size++;
    }
    add(lane + 16, micros).add(lane + 24, postMicros).add(lane + 32 + 8 * way, bytes);
    set(lane + 48 + 8 * way, bytes).set(lane + 64, micros).set(lane + 72, postMicros);
    set(lane + 8, now + transfers).add(lane + 128 + 128 * way + 8 * size, 1);
    add(lane + 384 + 8 * cell(micros), 1).add(lane + 2816 + 8 * cell(postMicros), 1);

    int index = 2 * (int) (key & 255) + way;
    int tally = layout.tally(index);
    add(layout.cells(index) + 8 * cell(micros), 1).add(tally + 8, 1).add(tally + 16, bytes);
    add(tally + 24, micros).add(tally + 32, micros / 10).set(tally + 40, now);
    set(tally + 48, file.getLong(tally + 48) | (1L << (cell(micros) / 8)));

    int record = nextIn(laneIndex, lane);
    record(record, key, direction, bytes, now - micros, now, new byte[0])
        .set(record + 40, postMicros);
    publish(record, lane);
    int slowest = lane + 5248 + layout.recordBytes() * (int) (now / 10_000_000 % 32);
    if (micros > file.getLong(slowest + 32) - file.getLong(slowest + 24)) {
      claim(slowest);
      file.put(slowest + 8, file, record + 8, layout.recordBytes() - 8);
      seal(slowest, file.getLong(record));
    }
  }

  /** Counts a read that failed now, after a millisecond. */
  public void failed(long key, ErrorStatus status) {
    failed(key, status, "");
  }

  /** The same for one with an id. */
  public void failed(long key, ErrorStatus status, String id) {
    add(176 + 8 * status.ordinal(), 1);
    add(layout.link(key) + 32 + 8 * status.ordinal(), 1);
    queueFailure(key, status.ordinal() + 1, id);
  }

  /** Counts a read that was released now, while it was open. */
  public void givenUp(long key, String id) {
    add(layout.link(key) + 24, 1);
    queueFailure(key, 0, id);
  }

  private void queueFailure(long key, int status, String id) {
    int record = nextIn(5, 272);
    long now = clock();
    record(record, key, Direction.RX, 1, now - 1000, now, id.getBytes(UTF_8));
    file.put(record + 49, (byte) status);
    publish(record, 272);
  }

  /** Lists an open read of 4 KiB, and returns the offset of its record. */
  public int open(long key, long posted, long answered, byte[] notification) {
    int at = layout.open(file.getInt(104));
    record(at, key, Direction.RX, 4096, posted, answered, notification).set(at, 2).add(104, 1);
    return at;
  }

  private int nextIn(int queue, int count) {
    long position = file.getLong(count);
    int at = layout.queue(queue) + layout.recordBytes() * (int) (position % layout.queueCount());
    claim(at);
    return at;
  }

  private void publish(int record, int count) {
    seal(record, file.getLong(count) + 2);
    add(count, 1);
  }

  private void claim(int record) {
    set(record, 1);
    VarHandle.releaseFence(); // Pairs with the reader's fence: new fields come with a new ticket.
  }

  private void seal(int record, long ticket) {
    VarHandle.releaseFence(); // Pairs with the reader's fence: a record is whole before its ticket.
    set(record, ticket);
  }

  private TapWriter record(
      int at, long key, Direction direction, long bytes, long posted, long answered, byte[] id) {
    file.put(at + 48, (byte) direction.ordinal()).put(at + 50, (byte) Math.min(id.length, 255));
    file.put(at + 64, id, 0, Math.min(id.length, layout.recordBytes() - 64));
    return set(at + 8, key).set(at + 16, bytes).set(at + 24, posted).set(at + 32, answered);
  }

  private TapWriter add(int offset, long amount) {
    return set(offset, file.getLong(offset) + amount);
  }

  private static int cell(long micros) {
    int found = Arrays.binarySearch(CELLS, micros);
    return found < 0 ? -found - 1 : found;
  }
}
