package io.weir.exporter.otlp;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.opentelemetry.sdk.trace.data.SpanData;
import io.weir.spi.ExporterContext;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Sends ended transfers as spans, and counts each one that it cannot deliver.
 *
 * <p>It sends from a thread of its own. On the exporter's, a slow receiver of traces would hold up
 * the metrics, and use up the time for closing before the last totals had gone.
 *
 * <p>Transfers wait in order of worth and not of age: the failed first, and then the slowest, which
 * the stuck are among. The best are sent first and the least are given up, so a flood of good
 * transfers neither delays a failed one nor pushes it out, as it would in the SDK's batch
 * processor.
 */
final class SpanSender implements AutoCloseable {
  static final int CAPACITY = 16_384;

  /** The SDK's own size, which keeps a request well within a proxy's usual mebibyte. */
  static final int BATCH_LIMIT = 512;

  private static final long PAUSE = MILLISECONDS.toNanos(200);
  private static final Comparator<ListedTransfer> BEST_FIRST =
      Comparator.comparing((ListedTransfer it) -> it.state() != ListedTransfer.State.FAILED)
          .thenComparingLong(it -> -it.micros());

  private final ExporterContext context;
  private final Destination destination;
  private final EventTranslation translation;
  private final List<ListedTransfer> waiting = new ArrayList<>(); // Guarded by this.
  private final RepeatingThread runner =
      new RepeatingThread("weir-otlp-spans", new Problems("io.weir.exporter.otlp"), this::turn);

  // The runner uses these, and so does close once it has joined the runner. A batch goes again
  // unchanged, so that a backend can tell a duplicate by its span's id.
  private List<SpanData> batch = List.of();
  private int failures;

  /** Starts the thread. */
  SpanSender(ExporterContext context, EventTranslation translation) {
    this.context = context;
    this.destination = new Destination(context, Signal.TRACES);
    this.translation = translation;
    runner.start();
  }

  /** Never waits for the receiver. */
  synchronized void add(List<ListedTransfer> ended) {
    waiting.addAll(ended);
    waiting.sort(BEST_FIRST); // The sort is stable, and quick for the part that is in order.
    if (waiting.size() > CAPACITY) {
      context.skipped(waiting.size() - CAPACITY);
      waiting.subList(CAPACITY, waiting.size()).clear();
      context.warn(
          "Transfers end faster than %s takes their spans. The quickest are left out, and counted in %s."
              .formatted(destination.endpoint, Metrics.EXPORTER_EVENTS_SKIPPED.name()));
    }
  }

  /** Sends what waits, until a request fails or the host's deadline interrupts. */
  @Override
  public void close() throws IOException {
    try (destination) {
      stopRunner();
      boolean accepted = true;
      while (accepted && undelivered() > 0 && !Thread.currentThread().isInterrupted()) {
        accepted = sendBatch();
      }
    } finally {
      int lost = undelivered();
      if (lost > 0) {
        context.skipped(lost);
        context.warn(
            "Spans were not delivered to %s: the last %d.".formatted(destination.endpoint, lost));
      }
    }
  }

  private long turn() throws IOException {
    if (undelivered() > 0 && !sendBatch()) {
      return Destination.backoff(++failures);
    }
    failures = 0;
    return undelivered() >= BATCH_LIMIT ? 0 : PAUSE;
  }

  /** Returns whether the receiver accepted it. */
  private boolean sendBatch() throws IOException {
    if (batch.isEmpty()) {
      batch = takeBest().stream().map(translation::span).toList();
    }
    Reply reply = destination.deliver(Encoder.spans(batch), batch.size());
    if (reply.outcome().isFinal()) {
      batch = List.of();
    } else {
      destination.warnOnce("Cannot send", reply);
    }
    return reply.isAccepted();
  }

  private synchronized List<ListedTransfer> takeBest() {
    List<ListedTransfer> best = waiting.stream().limit(BATCH_LIMIT).toList();
    waiting.subList(0, best.size()).clear();
    return best;
  }

  private synchronized int undelivered() {
    return batch.size() + waiting.size();
  }

  /** Lets its request end. An interrupt is passed on, which ends that at once, and is kept. */
  private void stopRunner() {
    runner.stop();
    try {
      runner.thread().join();
    } catch (InterruptedException e) {
      runner.thread().interrupt();
      stopRunner();
      Thread.currentThread().interrupt();
    }
  }
}
