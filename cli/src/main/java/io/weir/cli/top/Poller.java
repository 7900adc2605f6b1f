package io.weir.cli.top;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.spi.Problems;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;

/** Reads each endpoint on a thread of its own, so that neither keys nor the others wait for one. */
final class Poller implements AutoCloseable {
  private final Duration interval;
  private final AtomicReferenceArray<Source> sources;
  private final AtomicLong changes = new AtomicLong();
  private final List<Thread> threads;

  private Poller(List<Endpoint> endpoints, Duration interval) {
    this.interval = interval;
    this.sources =
        new AtomicReferenceArray<>(
            endpoints.stream().map(e -> Source.connecting(e.toString())).toArray(Source[]::new));
    this.threads =
        IntStream.range(0, endpoints.size())
            .mapToObj(i -> Endpoint.daemon(() -> poll(endpoints.get(i), i)))
            .toList();
  }

  static Poller start(List<Endpoint> endpoints, Duration interval) {
    var poller = new Poller(endpoints, interval);
    poller.threads.forEach(Thread::start);
    return poller;
  }

  /** Returns a number that grows whenever {@link #sources} changes. */
  long changes() {
    return changes.get();
  }

  List<Source> sources() {
    return IntStream.range(0, sources.length()).mapToObj(sources::get).toList();
  }

  @Override
  public void close() {
    threads.forEach(Thread::interrupt);
  }

  private void poll(Endpoint endpoint, int index) {
    var history = new History();
    long answeredNanos = System.nanoTime();
    try {
      while (true) {
        long start = System.nanoTime();
        try {
          Endpoint.Answer answer = endpoint.read(Endpoint.TIMEOUT);
          answeredNanos = answer.nanos();
          sources.set(index, endpoint.source(history, answer, Endpoint.TIMEOUT));
        } catch (IOException e) {
          lose(index, e, answeredNanos);
        } catch (RuntimeException | OutOfMemoryError e) {
          // Were this thread to die, its last rows would pass for live ones.
          lose(index, new IOException(Problems.describe(e), e), answeredNanos);
        }
        changes.incrementAndGet();
        // An endpoint that is slow to answer still gets a rest.
        long spent = System.nanoTime() - start;
        NANOSECONDS.sleep(Math.max(interval.toNanos() - spent, interval.toNanos() / 2));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void lose(int index, IOException cause, long answeredNanos) {
    long silent = NANOSECONDS.toSeconds(System.nanoTime() - answeredNanos);
    sources.set(index, sources.get(index).lost(cause, silent));
  }
}
