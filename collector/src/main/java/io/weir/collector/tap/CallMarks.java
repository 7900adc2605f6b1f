package io.weir.collector.tap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.collector.tap.TapDescription.Section;
import io.weir.spi.Labels;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The calls of one agent that have not returned. The tap spares a poll the reading of the clock, so
 * such a call is timed from when its mark was first seen.
 */
final class CallMarks {
  static final int MIN_BYTES = 24;

  private static final long SHORTEST_MICROS = MILLISECONDS.toMicros(100);

  /** A call that has lasted long. Its link's key is 0 if it names no peer. */
  record Call(long key, Labels operation, long micros) {}

  /** The same mark in two readings is the same call. */
  private record Mark(int offset, long call, long since, long serial) {}

  private final TapDescription description;
  private final Map<Mark, Long> firstSeen = new HashMap<>();

  CallMarks(TapDescription description) {
    this.description = description;
  }

  /** Reads the marks twice, and notes those that stood still. */
  void look(FileChannel file, long now) throws IOException {
    Set<Mark> standing = read(file);
    if (!standing.isEmpty()) {
      standing.retainAll(read(file));
    }
    firstSeen.keySet().retainAll(standing);
    standing.forEach(mark -> firstSeen.putIfAbsent(mark, now));
  }

  private Set<Mark> read(FileChannel file) throws IOException {
    Section marks = description.marks;
    ByteBuffer copy = TapFile.read(file, marks.start(), marks.bytes());
    Set<Mark> inCalls = new HashSet<>();
    for (int at = 0; at < marks.bytes(); at += marks.entryBytes()) {
      if (copy.getLong(at) != 0) {
        inCalls.add(new Mark(at, copy.getLong(at), copy.getLong(at + 8), copy.getLong(at + 16)));
      }
    }
    return inCalls;
  }

  /** Takes the time by the file's clock and by the collector's, both from before the last look. */
  List<Call> longCalls(long clock, long now) {
    List<Call> calls = new ArrayList<>();
    firstSeen.forEach(
        (mark, seen) -> {
          long micros = mark.since() > 0 ? clock - mark.since() : NANOSECONDS.toMicros(now - seen);
          description
              .operation(Byte.toUnsignedInt((byte) mark.call()))
              .filter(operation -> micros > SHORTEST_MICROS)
              .ifPresent(it -> calls.add(new Call(mark.call() >>> Byte.SIZE, it, micros)));
        });
    return calls;
  }
}
