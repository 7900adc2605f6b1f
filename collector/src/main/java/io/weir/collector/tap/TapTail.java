package io.weir.collector.tap;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.collector.kind.CollectorContext;
import io.weir.nixl.NixlFiles;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows the queues of one tap file into the stream. The monitor of {@link TapTails} guards it.
 */
final class TapTail {
  /** How long a record may be counted and not yet whole. Its writer may never come back. */
  private static final long PATIENCE = SECONDS.toNanos(1);

  private final Path path;
  private final Labels agent;
  private final CollectorContext context;

  // By queue: the first record that has not been read, and when that position last moved or was
  // the queue's end. They are empty until the file is first opened.
  private long[] positions = {};
  private long[] movedAt = {};

  private @Nullable TapFile file;
  private @Nullable Bookmark bookmark;
  private boolean ended;

  /** What one look has found. */
  private final class Look {
    final List<ListedTransfer> transfers = new ArrayList<>();
    final long[] lost = new long[positions.length];
    final long[] next = positions.clone();
    final Map<Long, Labels> links = new HashMap<>();
    final Set<Long> serials = new HashSet<>();
  }

  TapTail(Path path, Labels agent, CollectorContext context) {
    this.path = path;
    this.agent = agent;
    this.context = context;
  }

  Path path() {
    return path;
  }

  /** Makes the next look its last. */
  void end() {
    ended = true;
  }

  boolean hasEnded() {
    return ended;
  }

  /** Holds the file, which can then still be read if it is deleted. */
  TapFile open() throws IOException {
    TapFile open = file == null ? TapFile.open(path) : file;
    file = open;
    if (positions.length != open.queueCount()) {
      positions = startingPositions(open);
      movedAt = new long[positions.length];
      Arrays.fill(movedAt, context.now());
    }
    return open;
  }

  private long[] startingPositions(TapFile open) throws IOException {
    long[] start = new long[open.queueCount()];
    try {
      bookmark = Bookmark.open(path, start);
    } catch (IOException e) {
      warnOfBookmark(e);
      // An earlier collector may have given any of these.
      for (int queue = 0; queue < start.length; queue++) {
        start[queue] = open.startEpochNanos() < context.startEpochNanos() ? open.queued(queue) : 0;
      }
    }
    return start;
  }

  /** Adds what has ended since the last look, and returns whether a queue is filling quickly. */
  boolean look() throws IOException {
    TapFile open = open();
    var look = new Look();
    boolean hurried = false;
    for (int queue = 0; queue < positions.length; queue++) {
      long end = open.queued(queue);
      hurried |= end - positions[queue] > open.queueRoom() / 8;
      read(open, queue, end, look);
    }
    if (!Arrays.equals(look.next, positions)) {
      positions = look.next;
      save(); // First, so that a kill can lose these transfers but never repeat them.
      look.transfers.forEach(context.feed()::add);
      for (int queue = 0; queue < positions.length; queue++) {
        context.feed().missed(look.lost[queue], queue == open.failedQueue());
      }
    }
    return hurried;
  }

  private void read(TapFile open, int queue, long end, Look look) throws IOException {
    long now = context.now();
    long position = Math.max(Math.max(positions[queue], 0), end - open.queueRoom());
    look.lost[queue] = position - Math.max(positions[queue], 0);
    for (var records = open.queued(queue, position, end); position < end; position++) {
      TapRecord record = records.get(position);
      if (record != null) {
        if (!look.links.containsKey(record.key())) {
          look.links.put(record.key(), LinkEntry.readLabels(open, record.key()));
        }
        Labels link = look.links.getOrDefault(record.key(), LinkEntry.OTHER);
        look.transfers.add(record.describeEnded(agent, link, look.serials));
      } else if (!ended
          && end - position <= open.queueRoom() / 2
          && now - movedAt[queue] < PATIENCE) {
        break; // Its writer is still at it, and those behind it are in no danger yet.
      } else {
        look.lost[queue]++;
      }
    }
    if (position != positions[queue] || position >= end) {
      movedAt[queue] = now;
    }
    look.next[queue] = position;
  }

  private void save() {
    try {
      if (bookmark != null) {
        bookmark.save(positions);
      }
    } catch (IOException e) {
      warnOfBookmark(e);
    }
  }

  private void warnOfBookmark(IOException cause) {
    Path kept = Bookmark.fileOf(path);
    String remedy =
        " Exporters may therefore miss transfers around each start of the collector. Let the"
            + " collector write to that folder.";
    context.problems().warn(kept, NixlFiles.cannot("write", kept, cause) + remedy);
  }

  /** Releases the file, which the next look opens again. */
  void release() {
    NixlFiles.release(file);
    file = null;
  }
}
