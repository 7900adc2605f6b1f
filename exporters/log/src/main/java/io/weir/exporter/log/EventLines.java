package io.weir.exporter.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import io.weir.spi.EventCursor;
import io.weir.spi.ExporterContext;
import io.weir.spi.Labels;
import io.weir.spi.Problems;
import io.weir.spi.Text;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * Writes each raw record as one line of JSON, and each gap as a line that gives its size.
 *
 * <p>Other writers may share the file, and it may be rotated or emptied at any time. So each chunk
 * of whole lines opens it anew, and goes in one write.
 *
 * <p>It uses no JSON library, because this jar works alone in a folder of plugins.
 */
final class EventLines implements Closeable {
  private static final int CHUNK_CHARS = 1 << 16;

  private final ExporterContext context;
  private final Path path;
  private final long limit;
  private final StringBuilder chunk = new StringBuilder();

  /** Events that the file neither holds nor reports. */
  private long missed;

  /** The number of events in each line of {@link #chunk}. */
  private final List<Integer> staged = new ArrayList<>();

  /** The size at which a failed write left the file in the middle of a line. */
  private long tornAt = -1;

  /** Creates the file, so that a wrong path is told at the start. */
  EventLines(ExporterContext context, Path path, long limit) throws IOException {
    this.context = context;
    this.path = path;
    this.limit = limit;
    append(ByteBuffer.allocate(0), Long.MAX_VALUE);
  }

  void write(EventCursor events) throws IOException {
    missed += events.missed();
    Instant time = Instant.now();
    var heads = new HashMap<Labels, String>();
    while (events.next()) {
      chunk.append(heads.computeIfAbsent(events.peer(), peer -> head(time, peer)));
      chunk.append("\"events\":");
      for (int i = 0; i < events.size(); i++) {
        chunk.append(i == 0 ? "{\"" : ",\"").append(events.type(i).eventName());
        chunk.append("\":").append(events.value(i));
      }
      chunk.append("}}\n");
      staged.add(events.size());
      if (chunk.length() >= CHUNK_CHARS) {
        flush(time, limit);
      }
    }
    flush(time, limit);
  }

  /** Writes the size of the current gap, if there is one and the file has room again. */
  void reportMissed() throws IOException {
    flush(Instant.now(), limit);
  }

  @Override
  public void close() throws IOException {
    // This one line may pass the limit, so that the file always adds up.
    flush(Instant.now(), Long.MAX_VALUE);
  }

  private void flush(Instant time, long maxBytes) throws IOException {
    if (missed > 0) {
      chunk.insert(0, head(time, Labels.EMPTY) + "\"missed\":" + missed + "}\n");
      staged.add(0, 0);
    }
    ByteBuffer bytes = UTF_8.encode(chunk.toString());
    try {
      if (bytes.hasRemaining()) {
        append(bytes, maxBytes);
      }
    } finally {
      int written = bytes.hasRemaining() ? linesWritten(bytes) : staged.size();
      long unwritten = staged.stream().skip(written).mapToLong(events -> events).sum();
      // A gap is the first line, so it has been reported if any line was written.
      missed = (written > 0 ? 0 : missed) + unwritten;
      context.skipped(unwritten);
      staged.clear();
      chunk.setLength(0);
    }
  }

  /** Leaves the buffer's position at the end of what it has written, also if it throws. */
  private void append(ByteBuffer bytes, long maxBytes) throws IOException {
    String name = Text.quote(path.toString());
    try (var file = FileChannel.open(path, CREATE, APPEND)) {
      if (file.size() + bytes.remaining() > maxBytes) {
        context.warn(
            "%s has reached %s MiB, so events are counted but not written."
                    .formatted(name, limit >> 20)
                + " Move or empty the file, or raise log.events.limit.mib.");
        return;
      }
      if (file.size() == tornAt) {
        file.write(UTF_8.encode("\n"));
      }
      while (bytes.hasRemaining()) {
        file.write(bytes);
        tornAt = bytes.get(bytes.position() - 1) == '\n' ? -1 : file.size();
      }
    } catch (IOException e) {
      String reason =
          e instanceof NoSuchFileException ? "its folder does not exist" : Problems.reason(e);
      String remedy = "Set log.events to a file that this process may write, on a disk with room.";
      throw new IOException("Cannot write events to " + name + ": " + reason + ". " + remedy, e);
    }
  }

  /** A full disk takes part of a chunk. A line that lacks only its end gets that later. */
  private static int linesWritten(ByteBuffer bytes) {
    return (int)
        IntStream.rangeClosed(0, bytes.position()).filter(i -> bytes.get(i) == '\n').count();
  }

  private String head(Instant time, Labels peer) {
    Labels labels = context.labels().with(peer);
    var json = new StringJoiner(",", "{\"time\":\"" + time + "\",\"labels\":{", "},");
    for (int i = 0; i < labels.size(); i++) {
      json.add(Text.quote(labels.name(i)) + ":" + Text.quote(labels.value(i)));
    }
    return json.toString();
  }
}
