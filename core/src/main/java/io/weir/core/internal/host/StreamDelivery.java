package io.weir.core.internal.host;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.weir.core.internal.host.ExporterHealth.Call;
import io.weir.core.internal.stream.CallStream;
import io.weir.core.internal.stream.EventReader;
import io.weir.core.internal.stream.StreamReader;
import io.weir.core.internal.stream.TransferReader;
import io.weir.core.internal.stream.TransferStream;
import io.weir.spi.Exporter;
import io.weir.spi.TransferScope;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Gives one exporter its ended transfers and raw events, on its thread. A successor takes this
 * over, so that nothing is lost or given twice.
 */
final class StreamDelivery {
  // Producers never wake a reader, which would cost them a system call. By default the stream lasts
  // for the longer pause at four million calls a second, or half a million followed transfers.
  private static final long BUSY_POLL = MILLISECONDS.toNanos(1);
  private static final long IDLE_POLL = MILLISECONDS.toNanos(28);

  private final TransferStream stream;

  // By what they give: Call.EVENTS, or a scope of transfers. Replaced whole, under the monitor.
  private volatile Map<Object, StreamReader> readers = Map.of();
  private volatile @Nullable Deadline patience;
  private long skippedEarlier; // Guarded by this.

  StreamDelivery(TransferStream stream) {
    this.stream = stream;
  }

  /** Opens the readers that a new exporter wants, and closes any others of its predecessor's. */
  void prepare(Exporter created) throws IOException {
    patience = null;
    TransferScope scope =
        Objects.requireNonNull(created.wantsTransfers(), "wantsTransfers returned null");
    Map<Object, StreamReader> wanted = new LinkedHashMap<>(readers);
    boolean wantsEvents = created.wantsEvents();
    wanted.keySet().removeIf(what -> what == Call.EVENTS ? !wantsEvents : what != scope);
    if (wantsEvents) {
      if (!(stream instanceof CallStream calls)) {
        throw new IOException(
            "It needs raw events, which only a Java agent has. Choose another exporter here.");
      }
      wanted.computeIfAbsent(Call.EVENTS, unused -> EventReader.open(calls));
    }
    if (scope != TransferScope.NONE) {
      wanted.computeIfAbsent(scope, unused -> new TransferReader(stream, scope));
    }
    keepOnly(wanted);
  }

  /** Any thread. Gives up its places in the stream, and counts what is unread there. */
  void leave() {
    keepOnly(Map.of());
  }

  private synchronized void keepOnly(Map<Object, StreamReader> wanted) {
    for (StreamReader reader : readers.values()) {
      if (!wanted.containsValue(reader)) {
        reader.close();
        skippedEarlier += reader.skipped();
      }
    }
    readers = wanted;
  }

  /**
   * Gives one batch of each kind, so that a backlog holds up no export, and returns the longest
   * pause before the next. Transfers gather for the longer one, since a batch may cost a request.
   */
  long poll(Exporter running, ExporterHealth health) {
    long pause = Long.MAX_VALUE;
    for (StreamReader reader : readers.values()) {
      reader.aim();
      boolean isBusy = reader instanceof EventReader && reader.isBehind();
      give(reader, /* flushing= */ false, running, health);
      pause = Math.min(pause, reader.isBehind() ? 0 : isBusy ? BUSY_POLL : IDLE_POLL);
    }
    return pause;
  }

  /** Gives all that ended before this call, and returns false if the exporter threw. */
  boolean flush(Exporter running, ExporterHealth health) {
    // Any source but a Java agent adds what has ended to its stream when it takes a snapshot.
    boolean delivered =
        readers.isEmpty()
            || stream instanceof CallStream
            || health.call(Call.CATCH_UP, health.source()::snapshot);
    for (StreamReader reader : readers.values()) {
      reader.aim();
      do {
        Deadline limit = patience;
        if (limit != null && limit.nanoTime() - System.nanoTime() < 0) {
          reader.skipGood();
        }
        delivered &= give(reader, /* flushing= */ true, running, health);
      } while (reader.isBehind() && !health.abandoned);
    }
    return delivered;
  }

  private static boolean give(
      StreamReader reader, boolean flushing, Exporter running, ExporterHealth health) {
    StreamReader.Batch batch = reader.take(flushing);
    Call call = reader instanceof EventReader ? Call.EVENTS : Call.TRANSFERS;
    return batch == null || health.call(call, () -> batch.giveTo(running));
  }

  /**
   * Any thread. Good transfers that are still waiting after this time are counted as missed, so
   * that a slow backend gets the notable ones and the last totals before the close is given up.
   */
  void hurryAfter(Duration time) {
    if (patience == null) {
      patience = Deadline.after(time);
    }
  }

  /** Any thread. Returns how many events and transfers the exporter has missed. */
  synchronized long skipped() {
    return skippedEarlier + readers.values().stream().mapToLong(StreamReader::skipped).sum();
  }

  /** Returns what to say of an exporter that has missed some. */
  String explainSkips() {
    return stream instanceof CallStream
        ? "has missed transfers or raw events; totals are still exact. Raise mailbox.capacity."
        : "has missed transfers; totals are still exact. A tap file keeps only its latest, so that"
            + " is usual when a collector starts beside a busy agent. If it goes on and the"
            + " exporter is slow, raise mailbox.capacity.";
  }
}
