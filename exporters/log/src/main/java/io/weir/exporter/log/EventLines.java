package io.weir.exporter.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.EventCursor;
import io.weir.spi.ExporterContext;
import io.weir.spi.Labels;
import io.weir.spi.Text;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.StringJoiner;

/**
 * Writes each raw record as one line of JSON, and each gap as a line that gives its size.
 *
 * <p>It uses no JSON library, because this jar works alone in a folder of plugins.
 */
final class EventLines implements Closeable {
  private static final int CHUNK_CHARS = 1 << 16;

  private final ExporterContext context;
  private final AppendedFile file;
  private final long limit;
  private final StringBuilder chunk = new StringBuilder();

  /** Events that the file neither holds nor reports. */
  private long missed;

  /** One for each line of {@link #chunk}. */
  private final List<Line> staged = new ArrayList<>();

  /** The events that a line holds, or those of the gap that it reports. */
  private record Line(long events, boolean isGap) {}

  EventLines(ExporterContext context, AppendedFile file, long limit) {
    this.context = context;
    this.file = file;
    this.limit = limit;
  }

  void write(EventCursor events) throws IOException {
    missed += events.missed();
    Instant time = Instant.now();
    var heads = new HashMap<Labels, String>();
    while (events.next()) {
      stageMissed(time);
      chunk.append(heads.computeIfAbsent(events.peer(), peer -> head(time, peer)));
      chunk.append("\"events\":");
      for (int i = 0; i < events.size(); i++) {
        chunk.append(i == 0 ? "{\"" : ",\"").append(events.type(i).eventName());
        chunk.append("\":").append(events.value(i));
      }
      chunk.append("}}\n");
      staged.add(new Line(events.size(), false));
      if (chunk.length() >= CHUNK_CHARS) {
        flush(limit);
      }
    }
    stageMissed(time);
    flush(limit);
  }

  /** Writes the size of the current gap, if there is one and the file has room again. */
  void reportMissed() throws IOException {
    stageMissed(Instant.now());
    flush(limit);
  }

  @Override
  public void close() throws IOException {
    try (file) {
      // This one line may pass the limit, so that the file always adds up.
      stageMissed(Instant.now());
      flush(Long.MAX_VALUE);
    }
  }

  private void stageMissed(Instant time) {
    if (missed > 0) {
      chunk.append(head(time, Labels.EMPTY)).append("\"missed\":").append(missed).append("}\n");
      staged.add(new Line(missed, true));
      missed = 0;
    }
  }

  private void flush(long maxBytes) throws IOException {
    ByteBuffer bytes = UTF_8.encode(chunk.toString());
    try {
      if (bytes.hasRemaining() && !file.append(bytes, maxBytes)) {
        context.warn(
            file
                + " has reached "
                + (limit >> 20)
                + " MiB, so events are counted but not written. Move or empty the file,"
                + " or raise log.events.limit.mib.");
      }
    } finally {
      if (bytes.hasRemaining()) {
        countUnwritten(bytes);
      }
      staged.clear();
      chunk.setLength(0);
    }
  }

  /** A full disk takes part of a chunk. A line that lacks only its end gets that later. */
  private void countUnwritten(ByteBuffer bytes) {
    int written = 0;
    for (int i = 0; i <= bytes.position(); i++) {
      written += bytes.get(i) == '\n' ? 1 : 0;
    }
    for (Line line : staged.subList(written, staged.size())) {
      missed += line.events();
      // Those of a gap have been counted once already.
      context.skipped(line.isGap() ? 0 : line.events());
    }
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
