package io.weir.cli.fleet;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.cli.scrape.Address;
import io.weir.cli.scrape.HttpPages;
import io.weir.cli.scrape.MetricsText;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import io.weir.spi.SettingException;
import io.weir.spi.Snapshot;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.URL;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.LongSupplier;

/**
 * Follows an engine's own counters for a collector. It reads on a thread of its own and outside its
 * lock, so an engine that hangs delays no scrape.
 */
public final class EngineReader {
  public static final long TIME_TO_LOAD_A_MODEL = MINUTES.toNanos(10);

  private static final Duration INTERVAL = Duration.ofSeconds(5);

  // A collector holds this much at worst, in a heap that may be only 128 MiB.
  private static final int MAX_BYTES = 16 << 20;

  /** One kind of error: its count, since when it is counted, and when it was last seen to rise. */
  private record Count(long value, long startEpochNanos, OptionalLong roseNanos) {}

  private final Problems problems = new Problems("io.weir.cli");
  private final Map<String, Count> counts = new TreeMap<>();
  private final long startEpochNanos = Snapshot.now();
  private final HttpPages pages = new HttpPages(null, null, "");
  private final URL url;
  private final String place;
  private final LongSupplier clock;

  private String engine;
  private boolean up;
  private boolean sawItAbsent;
  private long answeredNanos;

  EngineReader(URL url, String program, String place, LongSupplier clock) {
    this.url = url;
    this.place = place;
    this.engine = program + "@" + place;
    this.clock = clock;
    this.answeredNanos = clock.getAsLong();
  }

  /** Returns a reader of a URL. Loopback is named after this host, to tell it from other hosts'. */
  public static EngineReader of(String typed, String hostname) {
    URL url = parse(typed);
    String place = Address.place(url);
    boolean local = place.matches("(127\\.[\\d.]+|localhost|0\\.0\\.0\\.0|\\[::1?]):\\d+");
    return new EngineReader(
        url, "engine", local ? onHost(hostname, place) : place, System::nanoTime);
  }

  /** Returns a reader of the vLLM that runs on this host, and listens at this address. */
  public static EngineReader ofVllm(String address, String hostname) {
    return new EngineReader(parse(address), "vllm", onHost(hostname, address), System::nanoTime);
  }

  /** No message quotes the URL, since it may hold a password anywhere. */
  private static URL parse(String typed) {
    try {
      return Address.parse(typed);
    } catch (SettingException e) {
      throw new SettingException(
          "--engine-metrics takes a port, HOST:PORT, or a URL such as http://node-7:8000/metrics."
              + " It takes no password, which ps would show.");
    }
  }

  private static String onHost(String hostname, String place) {
    return hostname + place.substring(place.lastIndexOf(':'));
  }

  /** Reads every few seconds from now on, for as long as the JVM lives. */
  public void start() {
    new RepeatingThread("weir-engine-metrics", problems, this::read).start();
  }

  /** Reads once, and returns the pause before the next reading. */
  long read() throws InterruptedException {
    try {
      long deadline = System.nanoTime() + INTERVAL.toNanos();
      var page = pages.read(url, HttpPages.TEXT, /* form= */ null, MAX_BYTES, deadline);
      answered(MetricsText.read(page.open(), place));
      problems.resolved(this);
    } catch (IOException e) {
      long silence = failed(e instanceof ConnectException);
      if (!mayPass(e) || silence > TIME_TO_LOAD_A_MODEL) {
        // The remedies after a semicolon are for those who run top or doctor.
        String why = pages.explain(e, url, INTERVAL).split(";", 2)[0];
        problems.warn(
            this,
            ("Cannot read the engine's own counters on %s: %s. Expired leases and failed side"
                    + " channels are unseen until --engine-metrics has the right URL, or none.")
                .formatted(place, why));
      }
    }
    return INTERVAL.toNanos();
  }

  /** Returns whether an engine that is loading, busy or ending would fail in this way. */
  private static boolean mayPass(IOException e) {
    return e instanceof SocketException
        || e instanceof SocketTimeoutException
        || e instanceof UnknownHostException
        || e instanceof EOFException
        || String.valueOf(e.getMessage()).startsWith("HTTP 5");
  }

  private synchronized void answered(Snapshot page) throws IOException {
    // Another collector's page has these series too, but names its own engine in them.
    List<Point> own =
        page.points(Metrics.ENGINE_ERRORS).stream()
            .filter(it -> it.labels().get(Labels.ENGINE).orElse("").endsWith("@" + place))
            .toList();
    if (own.isEmpty()) {
      throw new IOException("it has no metric of vLLM or SGLang");
    }
    up = true;
    answeredNanos = clock.getAsLong();
    for (Point errors : own) {
      engine = errors.labels().get(Labels.ENGINE).orElseThrow();
      String kind = errors.labels().get(Labels.KIND).orElseThrow();
      counts.put(kind, next(kind, errors.value()));
    }
  }

  private Count next(String kind, long value) {
    // What it had counted before our first look may be of any age, unless it has just begun.
    var first = new Count(sawItAbsent ? 0 : value, Snapshot.now(), OptionalLong.empty());
    Count before = counts.getOrDefault(kind, first);
    boolean restarted = value < before.value();
    boolean rose = value > (restarted ? 0 : before.value());
    return new Count(
        value,
        restarted ? Snapshot.now() : before.startEpochNanos(),
        rose ? OptionalLong.of(answeredNanos) : before.roseNanos());
  }

  /** Returns for how long the engine has not answered. */
  private synchronized long failed(boolean nothingListens) {
    up = false;
    sawItAbsent |= nothingListens;
    return clock.getAsLong() - answeredNanos;
  }

  /** Returns what is known now. The counts of an engine that no longer answers stay. */
  public synchronized Figures figures() {
    Labels named = Labels.of(Labels.ENGINE, engine);
    Figures.Builder figures = Figures.builder(startEpochNanos);
    figures.add(Metrics.ENGINE_UP, named, up ? 1 : 0);
    counts.forEach(
        (kind, count) -> {
          Labels labels = named.with(Labels.KIND, kind);
          figures.add(
              Point.of(Metrics.ENGINE_ERRORS, labels, count.startEpochNanos(), count.value()));
          if (count.roseNanos().isPresent()) {
            long ago = clock.getAsLong() - count.roseNanos().getAsLong();
            figures.add(Metrics.ENGINE_LAST_ERROR, labels, NANOSECONDS.toMicros(ago));
          }
        });
    return figures.build();
  }

  /** Returns its host and port, which no other reader of one collector may have. */
  public String place() {
    return place;
  }
}
