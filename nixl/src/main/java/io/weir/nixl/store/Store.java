package io.weir.nixl.store;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.nixl.BadFileException;
import io.weir.nixl.FileFields;
import io.weir.nixl.FileSignature;
import io.weir.nixl.NixlFiles;
import io.weir.spi.Agent;
import io.weir.spi.EventType;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A checked copy of one {@linkplain StoreLayout store}. */
public final class Store implements Figures.EventTotals {
  private static final Pattern MARKER =
      Pattern.compile("nixl\\.\\d+\\.([1-8]\\d{18})\\.\\d+\\.mmap");

  private final ByteBuffer bytes;
  private final StoreLayout layout;
  private final double[] bounds;
  private final long startEpochNanos;
  private final long ageNanos;

  private Store(ByteBuffer bytes, long startEpochNanos) throws BadFileException {
    requireLength(bytes, StoreLayout.V1);
    this.bytes = bytes;
    this.layout = layout(bytes);
    requireLength(bytes, layout);
    this.bounds = FileFields.bounds(bytes, StoreLayout.BOUND_COUNT, StoreLayout.BOUNDS, "store");
    this.startEpochNanos = startEpochNanos;
    // On Linux, nanoTime is the heartbeat's clock.
    this.ageNanos = System.nanoTime() - bytes.getLong(StoreLayout.HEARTBEAT);
  }

  public static Store read(Path file) throws IOException {
    int length = (int) Math.min(NixlFiles.requireRegular(file).size(), StoreLayout.V2.fileBytes());
    ByteBuffer bytes = ByteBuffer.allocate(length).order(StoreLayout.ORDER);
    try (FileChannel channel = FileChannel.open(file, READ, NOFOLLOW_LINKS)) {
      NixlFiles.read(channel, 0, bytes, length);
    }
    // Only the name says when the process started. Zero is OTLP's word for an unknown start.
    Matcher name = MARKER.matcher(String.valueOf(file.getFileName()));
    return new Store(bytes.flip(), name.matches() ? Long.parseLong(name.group(1)) : 0);
  }

  private static void requireLength(ByteBuffer bytes, StoreLayout layout) throws BadFileException {
    if (bytes.limit() < layout.fileBytes()) {
      throw new BadFileException(
          "it has " + bytes.limit() + " bytes, and a store has " + layout.fileBytes());
    }
  }

  private static StoreLayout layout(ByteBuffer bytes) throws BadFileException {
    if (bytes.getLong(StoreLayout.MAGIC) != FileSignature.STORE.magic()) {
      throw new BadFileException("it is named like a store, but does not start with NIXLMPS1");
    }
    int schema = bytes.getInt(StoreLayout.SCHEMA);
    int slots = bytes.getInt(StoreLayout.SLOTS);
    var known = new StringJoiner(" and ");
    for (StoreLayout layout : StoreLayout.values()) {
      if (layout.schema == schema && layout.slots == slots) {
        return layout;
      }
      known.add("schema " + layout.schema + " with " + layout.slots);
    }
    throw new BadFileException(
        "it is a store of schema %s with %s slots, and Weir reads %s"
            .formatted(Integer.toUnsignedString(schema), Integer.toUnsignedString(slots), known));
  }

  public int schema() {
    return layout.schema;
  }

  public String agentName() {
    return labels(Labels.EMPTY).get(Labels.AGENT_NAME).orElse("");
  }

  public long pid() {
    return bytes.getLong(StoreLayout.PID);
  }

  boolean hasSameBounds(Store other) {
    return Arrays.equals(bounds, other.bounds);
  }

  /** Returns whether the heartbeat is this close to now. That of another boot may lie ahead. */
  public boolean isFresh(long ttlNanos) {
    return -ttlNanos <= ageNanos && ageNanos <= ttlNanos;
  }

  /** Returns the labels of its reader, and over them those that the store names. */
  Labels labels(Labels reader) {
    String instance = Long.toUnsignedString(bytes.getLong(StoreLayout.INSTANCE));
    Labels labels =
        reader.with(Labels.PID, Long.toString(pid())).with(Labels.AGENT_INSTANCE, instance);
    for (StoreLayout.TextField field : StoreLayout.TEXTS) {
      String text = FileFields.text(bytes, field.offset(), field.offset() + field.bytes());
      boolean noRank = text.isEmpty() && field.label().equals(Labels.LOCAL_RANK);
      labels = noRank ? labels : labels.with(field.label(), text);
    }
    return labels;
  }

  /** Returns its agent with only the time of its last export, if the heartbeat tells that. */
  public Agent activity(Labels reader) {
    Figures.Builder figures = Figures.builder(startEpochNanos);
    long now = Snapshot.now();
    if (ageNanos >= 0 && ageNanos < now) {
      figures.add(Metrics.COLLECTOR_LAST_ACTIVITY, NANOSECONDS.toSeconds(now - ageNanos));
    }
    return new Agent(labels(reader), figures.build());
  }

  /** Returns its agent with NIXL's figures. */
  public Agent agent(Labels reader) {
    Figures.Builder figures = Figures.builder(startEpochNanos).addEvents(this);
    if (layout == StoreLayout.V2) {
      long phases = FileFields.word(bytes, layout.counter(EventType.EVENTS_DROPPED.id()));
      figures.add(Metrics.TRACE_PHASES_DROPPED, phases);
    }
    return new Agent(labels(reader), figures.build());
  }

  @Override
  public long counter(EventType event) {
    int slot = event == EventType.EVENTS_DROPPED ? layout.slots - 1 : event.id();
    return FileFields.word(bytes, layout.counter(slot));
  }

  @Override
  public long gauge(EventType event) {
    return FileFields.word(bytes, layout.gauge(event.id()));
  }

  @Override
  public Histogram histogram(EventType event) {
    long[] counts = new long[bounds.length + 1];
    Arrays.setAll(counts, bucket -> FileFields.word(bytes, layout.bucket(event.id(), bucket)));
    return Histogram.of(bounds, counts, FileFields.word(bytes, layout.sum(event.id())));
  }
}
