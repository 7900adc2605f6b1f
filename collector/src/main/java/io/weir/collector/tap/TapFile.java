package io.weir.collector.tap;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.collector.kind.Processes;
import io.weir.collector.kind.TappedNames;
import io.weir.collector.tap.TapDescription.Section;
import io.weir.collector.tap.TapLayout.Header;
import io.weir.collector.tap.TapLayout.Lane;
import io.weir.nixl.BadFileException;
import io.weir.nixl.FileFields;
import io.weir.nixl.FileSignature;
import io.weir.nixl.NixlFiles;
import io.weir.spi.Snapshot;
import java.io.Closeable;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A {@linkplain TapLayout tap file}, open for one reading, with a copy of its header and lanes.
 * Nothing here waits or tries again, so it does not matter whether the writer runs.
 */
final class TapFile implements Closeable {
  // A collector puts a namesake's number in the file's name, for the next collector to find.
  private static final Pattern NAME =
      Pattern.compile("(.*?)(?:~([1-9]\\d{0,5}))?\\.tap", Pattern.DOTALL);

  /** The parts that the tap can turn off, by their bit. */
  private static final List<String> PARTS =
      List.of(
          "transfer_sizes", "strided_sizes", "registered_sizes", "ids", "notifications", "calls");

  private enum Status {
    LOCKED,
    UNLOCKED,
    DELETED
  }

  private final Matcher name;
  private final FileChannel channel;
  private final Status status;
  private final TapDescription description;
  private final ByteBuffer head;

  private TapFile(Path path, FileChannel channel, Status status) throws IOException {
    this.name = NAME.matcher(String.valueOf(path.getFileName()));
    this.channel = channel;
    this.status = status;
    long size = channel.size();
    ByteBuffer start =
        read(0, (int) Math.min(size, Header.BYTES + TapLayout.MAX_DESCRIPTION_BYTES));
    if (size < Header.PID || start.getLong(0) != FileSignature.TAP.magic()) {
      throw new BadFileException("it is named like a tap file, but does not start with WEIR-TAP");
    }
    long version = start.getLong(Header.VERSION);
    if (version < 1 || version > TapLayout.LATEST_VERSION) {
      throw new BadFileException(
          "it is a tap file of version %s, and this Weir reads 1 to %s; use the tap that came with it"
              .formatted(Long.toUnsignedString(version), TapLayout.LATEST_VERSION));
    }
    if (size <= Header.BYTES) {
      throw new BadFileException("it has " + size + " bytes, which is too few for a tap file");
    }
    description =
        TapDescription.of(
            version == 1
                ? TapDescription.OF_VERSION_1
                : FileFields.text(start, Header.BYTES, start.capacity()));
    if (size != description.fileBytes) {
      throw new BadFileException(
          "it has " + size + " bytes, and such a tap file has " + description.fileBytes);
    }
    head = read(0, description.lanes.end());
  }

  static TapFile open(Path path) throws IOException {
    NixlFiles.requireRegular(path);
    // The lock is tested before anything is read, so that the totals of an ended agent are final.
    boolean locked = NixlFiles.isLocked(path);
    FileChannel channel = FileChannel.open(path, READ, NOFOLLOW_LINKS);
    try {
      return new TapFile(path, channel, locked ? Status.LOCKED : Status.UNLOCKED);
    } catch (IOException | RuntimeException | Error e) {
      channel.close();
      throw e;
    }
  }

  /** Takes over the channel of a file that has been deleted, and takes its agent for ended. */
  static TapFile ofDeleted(Path path, FileChannel channel) throws IOException {
    return new TapFile(path, channel, Status.DELETED);
  }

  /** Returns the {@code agent_instance} that a collector has given its agent, or 0 for none. */
  int instance() {
    return name.matches() && name.group(2) != null ? Integer.parseInt(name.group(2)) : 0;
  }

  /** Returns the name under which the file keeps this {@code agent_instance}. */
  String nameWith(String instance) {
    return name.replaceFirst("$1~" + instance + ".tap");
  }

  /** Returns what stays the same in a file's name when a collector numbers its agent. */
  static String plainName(Path path) {
    return NAME.matcher(String.valueOf(path.getFileName())).replaceFirst("$1");
  }

  /** Returns the header and the lanes, at their offsets in the file. */
  ByteBuffer head() {
    return head;
  }

  long word(int offset) {
    return FileFields.word(head, offset);
  }

  String text(int from, int to) {
    return FileFields.text(head, from, to);
  }

  int version() {
    return (int) word(Header.VERSION);
  }

  TapDescription description() {
    return description;
  }

  FileChannel channel() {
    return channel;
  }

  boolean isDeleted() {
    return status == Status.DELETED;
  }

  boolean hasEnded() {
    return status != Status.LOCKED || word(Header.DESTROYED) != 0;
  }

  TappedNames.Agent identity() {
    return new TappedNames.Agent(text(Header.AGENT, Header.HOST), word(Header.PID));
  }

  /** Returns the parts that the tap has turned off. */
  List<String> partsOff() {
    long bits = head.getLong(Header.PARTS_OFF);
    return PARTS.stream().filter(part -> (bits >>> PARTS.indexOf(part) & 1) != 0).toList();
  }

  long startEpochNanos() {
    return MICROSECONDS.toNanos(word(Header.START));
  }

  /** Returns one of the file's clocks as Unix time, no earlier than the agent's start. */
  long epochNanos(long clock) {
    long since = Math.max(0, clock - word(Header.START_CLOCK));
    return MICROSECONDS.toNanos(FileFields.sum(word(Header.START), since));
  }

  /** Returns the time since one of the file's clocks, even if that is of an earlier boot. */
  long microsSince(long clock) {
    return NANOSECONDS.toMicros(Math.max(0, Snapshot.now() - epochNanos(clock)));
  }

  /** Returns the present time on the file's clock, which a time namespace may have moved. */
  long clock() {
    long ours = NANOSECONDS.toMicros(System.nanoTime());
    long moved = head.getLong(Header.CLOCK_OFFSET) - Processes.clockOffsetMicros();
    // On Linux, nanoTime is the tap's clock. Version 1 does not say how far that was moved.
    return Math.max(0, version() == 1 ? ours : ours + moved);
  }

  /** Returns how many entries of a section are in use, by the header's word for it. */
  int inUse(Section section, int offset) {
    return (int) Math.min(word(offset), section.count());
  }

  /** Returns a copy of some bytes. */
  ByteBuffer read(int offset, int length) throws IOException {
    return read(channel, offset, length);
  }

  /** Returns a copy of each of a section's first entries, from one reading. */
  List<ByteBuffer> entries(Section section, int count) throws IOException {
    int size = section.entryBytes();
    ByteBuffer all = read(section.start(), count * size);
    return IntStream.range(0, count)
        .mapToObj(index -> all.slice(index * size, size).order(TapLayout.ORDER))
        .toList();
  }

  static ByteBuffer read(FileChannel channel, int offset, int length) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(length).order(TapLayout.ORDER);
    if (!NixlFiles.read(channel, offset, bytes, length)) {
      throw new BadFileException("it was truncated while it was being read");
    }
    // Pairs with the tap's releases of a ticket, a key, a mark and the header's counts: what one
    // copy vouches for is not read before it, nor what it guards after the next.
    VarHandle.acquireFence();
    return bytes;
  }

  List<TapRecord> inFlight() throws IOException {
    int count = inUse(description.open, Header.OPEN_IN_USE);
    return records(description.open.start(), count, /* failed= */ false);
  }

  /** Returns the latest transfers that completed. */
  List<TapRecord> done() throws IOException {
    List<TapRecord> done = new ArrayList<>();
    for (int lane = 0; lane < failedQueue(); lane++) {
      done.addAll(latest(lane));
    }
    return done;
  }

  /** Returns those, and the slowest of the last minutes. Some are among both. */
  List<TapRecord> doneAndSlowest() throws IOException {
    List<TapRecord> all = done();
    for (int lane = 0; lane < description.lanes.count(); lane++) {
      int offset = description.lanes.at(lane) + Lane.SLOWEST;
      all.addAll(records(offset, Lane.SLOWEST_COUNT, /* failed= */ false));
    }
    return all;
  }

  /** Returns the latest transfers that failed. Those that were given up are not errors. */
  List<TapRecord> failed() throws IOException {
    return latest(failedQueue()).stream().filter(it -> !it.wasGivenUp()).toList();
  }

  private List<TapRecord> latest(int queue) throws IOException {
    int count = (int) Math.min(word(countOf(queue)), queueRoom());
    return records(description.queues.at(queue), count, queue == failedQueue());
  }

  /** Each lane has a queue of completed transfers, and this one follows theirs. */
  int failedQueue() {
    return description.lanes.count();
  }

  int queueCount() {
    return failedQueue() + 1;
  }

  int queueRoom() {
    return description.queues.entryBytes() / description.open.entryBytes();
  }

  private int countOf(int queue) {
    return queue == failedQueue()
        ? Header.FAILED_RECORDS
        : description.lanes.at(queue) + Lane.RECORDS;
  }

  /** Returns how many records a queue has been given by now, and not when the file was opened. */
  long queued(int queue) throws IOException {
    return FileFields.word(read(countOf(queue), Long.BYTES), 0);
  }

  /** Returns those of the records between two positions that are there and whole, by position. */
  Map<Long, TapRecord> queued(int queue, long from, long to) throws IOException {
    Map<Long, TapRecord> records = new HashMap<>();
    for (long position = from; position < to; ) {
      int index = (int) (position % queueRoom());
      int count = (int) Math.min(to - position, queueRoom() - index);
      int offset = description.queues.at(queue) + index * description.open.entryBytes();
      records(offset, count, queue == failedQueue()).forEach(it -> records.put(it.position(), it));
      position += count;
    }
    return records;
  }

  /**
   * Returns the records that are in use and whole. The words of one copy are read in no certain
   * order, so the tickets that vouch for it come from a copy before it and a copy after it.
   */
  private List<TapRecord> records(int offset, int count, boolean failed) throws IOException {
    int size = description.open.entryBytes();
    ByteBuffer before = read(offset, count * size);
    ByteBuffer copy = read(offset, count * size);
    ByteBuffer after = read(offset, count * size);
    List<TapRecord> records = new ArrayList<>(count);
    for (int at = 0; at < count * size; at += size) {
      var record = new TapRecord(this, copy, at, failed);
      if (record.isWhole(before, after)) {
        records.add(record);
      }
    }
    return records;
  }

  @Override
  public void close() {
    NixlFiles.release(channel);
  }
}
